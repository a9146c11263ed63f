package secret

import (
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/kind"
)

// What is here goes by looks, for text whose source has no way to declare a secret.

const secretName = `(?i:passw(?:or)?d|passphrase|(?:\b|_)(?:pass|pwd)\b|secret|token|credential|` +
	`(?:api|access|private|encryption)[_.-]?key|key[_.-]?data)`

var (
	secretKey = regexp.MustCompile(secretName)
	// secretValue finds what follows a secret-looking name, up to the next flag or the end of the line.
	secretValue = regexp.MustCompile(
		`(?m)(` + secretName + `[\w.-]*["']?[ \t]*[=: \t][ \t]*)([^\n]+?)([ \t]+--\pL[\w.-]*|$)`)
	urlPassword = regexp.MustCompile(`(://[^/\s:@]*:)[^/\s@]+(@)`)
	// measure is the end of a name for something about a secret, such as token_ttl.
	measure = regexp.MustCompile(
		`(?i)[_.-](ttl|timeout|lifetime|duration|expiry|expiration|interval|length|size|count|limit)["']?[ \t=:]*$`)
	// location is the end of a name for where a secret is kept, such as token_file.
	location      = regexp.MustCompile(`(?i)[_.-](file|path|dir|name)$`)
	harmless      = regexp.MustCompile(`^["']?(?i:yes|no|true|false|on|off|null|\d{1,3}|\d+(ms|[smhd]))["']?,?\s*$`)
	placeholder   = regexp.MustCompile(`\$\{[^}]*\}`)
	versionNumber = regexp.MustCompile(`^v?\d+(\.\d+)+$`)
)

// IsHarmless reports whether a value is a switch, a count or a time, whatever its name.
func IsHarmless(value string) bool {
	return harmless.MatchString(value)
}

// IsName reports whether a variable's name says that it holds a secret.
func IsName(name string) bool {
	return secretKey.MatchString(name) && !location.MatchString(name) && !measure.MatchString(name)
}

// Guess returns the parts of a host's var that look secret.
func Guess(name string, value cty.Value) []string {
	var found []string
	for path, part := range cty.DeepValues(value) {
		found = append(found, guessPart(slices.Concat(cty.GetAttrPath(name), path), part)...)
	}
	return found
}

func guessPart(path cty.Path, part cty.Value) []string {
	if part.IsNull() || !part.Type().IsPrimitiveType() {
		return nil
	}
	text := hcltext.Literal(part)
	if part.Type() == cty.String {
		text = part.AsString()
	}
	named := slices.ContainsFunc(path, namesSecret) && text != "" && !IsHarmless(text)
	if named || kind.PrivateKey.MatchString(text) {
		return []string{text}
	}
	var found []string
	for _, at := range urlPassword.FindAllStringSubmatchIndex(text, -1) {
		found = append(found, text[at[3]:at[4]])
	}
	return found
}

func namesSecret(step cty.PathStep) bool {
	attribute, ok := step.(cty.GetAttrStep)
	return ok && (strings.HasPrefix(attribute.Name, "vault_") || IsName(attribute.Name))
}

// CouldBe is false for a switch, a small count, a time, an IP address or range, and what only holds other values.
func CouldBe(part cty.Value) bool {
	if part.IsNull() || !part.Type().IsPrimitiveType() {
		return false
	}
	text := strings.Trim(hcltext.Literal(part), `"`)
	_, notAddress := netip.ParseAddr(text)
	_, notRange := netip.ParsePrefix(text)
	return text != "" && notAddress != nil && notRange != nil && !IsHarmless(text)
}
