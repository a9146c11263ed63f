package files

import (
	"context"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Glob returns the regular files that match shell patterns, in their order. Only full paths count.
func Glob(ctx context.Context, host kind.Reader, patterns ...string) ([]string, error) {
	const script = `IFS=
while read -r pattern; do
	for file in $pattern; do [ ! -f "$file" ] || printf '%s\0' "$file"; done
done`
	var lines []byte
	for _, pattern := range patterns {
		if strings.HasPrefix(pattern, "/") && !strings.ContainsAny(pattern, "\n\x00") {
			lines = append(lines, pattern+"\n"...)
		}
	}
	if len(lines) == 0 {
		return nil, nil
	}
	output, err := host.Query(ctx, kind.Command{Script: script, Stdin: lines, Tidy: true})
	return strings.FieldsFunc(output, func(r rune) bool { return r == 0 }), err
}

// Literal is a path as a pattern that matches only itself.
func Literal(name string) string {
	return strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(name)
}
