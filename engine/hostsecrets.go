package engine

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/inventory"
)

// guessSecrets withholds each imported var that has a part that looks secret, or was made
// of one that has. It goes by looks because Ansible has no way to declare a secret.
func guessSecrets(host *inventory.Host) {
	if !host.Imported {
		return
	}
	own := map[string][]string{}
	for path, part := range cty.DeepValues(host.Vars.Value) {
		if found := secretsIn(path, part); found != nil {
			name := path[0].(cty.GetAttrStep).Name
			own[name] = append(own[name], found...)
		}
	}
	host.Secrets = map[string][]string{}
	for name := range host.Vars.Type().AttributeTypes() {
		for _, source := range append([]string{name}, host.MadeOf[name]...) {
			if own[source] != nil {
				host.Secrets[name] = append(host.Secrets[name], own[source]...)
			}
		}
		if host.Secrets[name] != nil {
			host.Withheld = append(host.Withheld, name)
		}
	}
	slices.Sort(host.Withheld)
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
	return ok && (strings.HasPrefix(attribute.Name, "vault_") || (secretKey.MatchString(attribute.Name) && !aboutSecret.MatchString(attribute.Name)))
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
