package needles

import (
	"encoding/base64"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func hide(secret, text string) string {
	var set Set
	set.Add(secret)
	return Replace(text, set.Find(text, 0), "#")
}

func TestLayersOfQuotingHideNothing(t *testing.T) {
	quotings := []func(string) string{
		func(s string) string { encoded, _ := json.Marshal(s); return string(encoded) },
		strconv.Quote, strconv.QuoteToASCII,
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" },
		func(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" },
		strings.NewReplacer("%", "%%", "$", "$$").Replace,
		strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`", `"`, `\"`).Replace,
	}
	alphabet := []rune("%$\\\"'`<>& \té😀z")
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		secret := "KEY"
		for range 1 + random.IntN(6) {
			secret += string(alphabet[random.IntN(len(alphabet))])
		}
		secret += "END"
		text := secret
		for range 1 + random.IntN(3) {
			text = quotings[random.IntN(len(quotings))](text)
		}
		if got := hide(secret, "A="+text+" B"); strings.Trim(got, `AB= #"'\`) != "" || !strings.HasPrefix(got, "A=") {
			t.Fatalf("%q, written as %s, shows as %s", secret, text, got)
		}
	}
}

func TestBase64AtAnyOffset(t *testing.T) {
	const secret = "hunter?>~hunter"
	for offset := range 90 {
		for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
			encoded := encoding.EncodeToString([]byte(strings.Repeat("u", offset) + secret + "\n"))
			wrapped := encoded[:min(64, len(encoded))] + "\n+  " + encoded[min(64, len(encoded)):]
			for _, text := range []string{"auth: " + encoded, "@@\n+auth: " + wrapped} {
				if got := hide(secret, text); strings.Trim(got, "@\n+auth: #=") != "" {
					t.Fatalf("at offset %d, %q shows as %q", offset, text, got)
				}
			}
		}
	}
}

func TestOtherTextStays(t *testing.T) {
	const text = `path=/usr/local/share/a%b "hunter" \u003c aHVudGVyMw== a%b$ b$c\`
	for _, secret := range []string{"a%b$c", "hunter2", `"ab"`} {
		if got := hide(secret, text); got != text {
			t.Errorf("with the secret %q, it shows as %s", secret, got)
		}
	}
}
