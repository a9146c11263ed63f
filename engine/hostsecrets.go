package engine

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

// guessSecrets returns the parts of an imported var that look secret. It goes by looks because, outside a vault,
// Ansible has no way to declare a secret.
func guessSecrets(name string, value cty.Value) (found []string) {
	for path, part := range cty.DeepValues(value) {
		found = append(found, secretsIn(slices.Concat(cty.GetAttrPath(name), path), part)...)
	}
	return found
}

// secretsIn returns the texts to hide of a part of a host's vars.
func secretsIn(path cty.Path, part cty.Value) (found []string) {
	if part.IsNull() || !part.Type().IsPrimitiveType() {
		return nil
	}
	text := hcltext.Literal(part)
	if part.Type() == cty.String {
		text = part.AsString()
	}
	if privateKey.MatchString(text) || (slices.ContainsFunc(path, namesSecret) && text != "" && !harmless.MatchString(text)) {
		return []string{text}
	}
	for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, text[at[3]:at[4]])
	}
	return found
}

// aboutSecret is a name for where a secret is kept, such as token_file.
var aboutSecret = regexp.MustCompile(`(?i)[_.-](file|path|dir|name)$`)

func namesSecret(step cty.PathStep) bool {
	attribute, ok := step.(cty.GetAttrStep)
	return ok && (strings.HasPrefix(attribute.Name, "vault_") || isSecretName(attribute.Name))
}

func isSecretName(name string) bool {
	return secretKey.MatchString(name) && !aboutSecret.MatchString(name) && !measure.MatchString(name)
}

// couldBeSecret is false for a switch, a small count, a time and an IP address or range, and for what only holds other values.
func couldBeSecret(part cty.Value) bool {
	if part.IsNull() || !part.Type().IsPrimitiveType() {
		return false
	}
	text := strings.Trim(hcltext.Literal(part), `"`)
	_, notAddress := netip.ParseAddr(text)
	_, notRange := netip.ParsePrefix(text)
	return text != "" && notAddress != nil && notRange != nil && !harmless.MatchString(text)
}
