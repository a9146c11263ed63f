package needles

import (
	"encoding/base64"
	"strings"
)

func isBase64(r rune) bool {
	return r >= 'a' && r <= 'z' || r >= 'A' && r <= 'Z' || r >= '0' && r <= '9' || r == '+' || r == '/' ||
		r == '-' || r == '_'
}

// run is text that may be base64, on one line or wrapped over several.
type run struct {
	lines   []Span
	encoded []byte
}

func base64Runs(text string) (runs []run) {
	const shortest, shortestWrapped = 6, 60
	diff := strings.HasPrefix(text, "@@")
	var current run
	for from := 0; from < len(text); {
		to := from
		for to < len(text) && isBase64(rune(text[to])) {
			to++
		}
		if to-from >= shortest || (to > from && current.lines != nil) {
			current.lines = append(current.lines, Span{from, to})
			current.encoded = append(current.encoded, text[from:to]...)
		}
		if to-from >= shortestWrapped && strings.HasPrefix(text[to:], "\n") {
			from = to + 1
			if diff && from < len(text) {
				from++ // the sign of the line
			}
			from = len(text) - len(strings.TrimLeft(text[from:], " \t"))
			continue
		}
		if current.lines != nil {
			runs = append(runs, current)
		}
		current, from = run{}, to+1
		if diff && strings.HasPrefix(text[to:], "\n") {
			from++
		}
	}
	if current.lines != nil {
		runs = append(runs, current)
	}
	return runs
}

var fromURL = strings.NewReplacer("-", "+", "_", "/")

// decodings has one for each place at which the encoding may have begun.
func (r run) decodings() []string {
	encoded := fromURL.Replace(string(r.encoded))
	var all []string
	for skip := range 4 {
		rest := encoded[skip:]
		if len(rest)%4 == 1 {
			rest = rest[:len(rest)-1]
		}
		decoded, _ := base64.RawStdEncoding.DecodeString(rest) // its alphabet and its length have been seen to
		all = append(all, string(decoded))
	}
	return all
}
