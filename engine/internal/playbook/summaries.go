package playbook

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
)

// Work is a step that has work on a host, or on none.
type Work struct {
	Step *Block
	Host string
}

// Outage says what users will notice of some work: the text of the root, and then that of each module which has a part
// in the work. A module's sentence that has been said already is left out.
func (e *Evaluator) Outage(root *Module, work []Work, placeholder string) (string, hcl.Diagnostics) {
	return e.gather(root, work, placeholder, func(m *Module) hcl.Expression { return m.Outage })
}

// Facts is the same for what the playbooks have found.
func (e *Evaluator) Facts(root *Module, work []Work, placeholder string) (string, hcl.Diagnostics) {
	return e.gather(root, work, placeholder, func(m *Module) hcl.Expression { return m.Facts })
}

func (e *Evaluator) gather(
	root *Module, work []Work, placeholder string, textOf func(*Module) hcl.Expression,
) (string, hcl.Diagnostics) {
	var whole string
	for _, author := range authorsOf(root, work) {
		if textOf(author.module) == nil {
			continue
		}
		text, diags := e.text(author.module, textOf(author.module), e.Bind(author.host), placeholder)
		if diags.HasErrors() {
			return "", diags
		}
		whole = withNewSentences(whole, text)
	}
	return whole, nil
}

// author is a module, and in a rolling block a host that it is called for.
type author struct {
	module *Module
	host   string
}

func authorsOf(root *Module, work []Work) []author {
	all := []author{{module: root}}
	seen := map[author]bool{}
	for _, w := range work {
		for _, m := range w.Step.Module.Chain() {
			next := author{module: m}
			if m.PerHost() {
				next.host = w.Host
			}
			if !seen[next] {
				seen[next] = true
				all = append(all, next)
			}
		}
	}
	return all
}

// withNewSentences appends to said the sentences of text that it lacks.
func withNewSentences(said, text string) string {
	if said == "" {
		return text
	}
	known := sentences(said)
	for _, sentence := range sentences(text) {
		if slices.Contains(known, sentence) {
			continue
		}
		said = endSentence(said)
		said += sentence
	}
	return said
}

// endSentence readies a text for another sentence.
func endSentence(text string) string {
	last, _ := utf8.DecodeLastRuneInString(text)
	switch {
	case last == '\n':
		return text
	case unicode.IsLetter(last) || unicode.IsDigit(last):
		return text + ". "
	}
	return text + " "
}

// sentenceEnd passes over a last word of one letter, as in "e.g.".
var sentenceEnd = regexp.MustCompile(`((?:[^. ]{2}|\PL)[.!?]) `)

func sentences(text string) []string {
	text = strings.Join(strings.Fields(text), " ")
	text = sentenceEnd.ReplaceAllString(text, "$1\n")
	return strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
}
