package aws

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func TestMentionsSeesThroughEncodings(t *testing.T) {
	b64 := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	zip := func(text string) string {
		var out bytes.Buffer
		w := gzip.NewWriter(&out)
		_, _ = w.Write([]byte(text))
		_ = w.Close()
		return out.String()
	}
	wrap := func(text, newline string) string {
		return regexp.MustCompile(`.{76}`).ReplaceAllString(text, "${0}"+newline)
	}

	for name, encode := range map[string]func(string) string{
		"plain":   b64,
		"gzipped": func(s string) string { return b64(zip(s)) },
		"a MIME part": func(s string) string {
			return b64(zip("Content-Transfer-Encoding: base64\r\n\r\n" + wrap(b64(s), "\r\n") + "\r\n--part--"))
		},
		"cloud-config": func(s string) string {
			return b64("- encoding: gz+b64\n  content: " + b64(zip(s)) + "\n  path: /etc/x\n")
		},
		"a YAML block": func(s string) string {
			return b64("content: |\n  " + wrap(b64(s), "\n  ") + "\nowner: root\n")
		},
	} {
		// The name falls on each side of a line's end in turn.
		for padding := range 120 {
			script := "#!/bin/sh\n" + strings.Repeat("#", padding) + "\nSERVER=https://CP-1.elb.test:9345\n"
			if data := []byte(encode(script)); !mentions(data, "cp-1.elb.test") || mentions(data, "cp-2.elb.test") {
				t.Errorf("%s, with %d bytes before it, is misjudged", name, padding)
			}
		}
	}
}
