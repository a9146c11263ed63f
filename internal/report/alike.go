package report

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/plan"
)

// A word is an address or a name. What lies between words must be the same for texts to be alike.
var word = regexp.MustCompile(`[[:xdigit:]]*:[[:xdigit:]]*:[[:xdigit:]:]+|[\pL\pN]+(?:[._-][\pL\pN]+)*`)

// hostText is what is said of one host.
type hostText struct {
	host, text string
	words      []string
}

func newHostText(host, text string) hostText {
	return hostText{host, text, word.FindAllString(text, -1)}
}

// withWords returns the text with other words.
func (t hostText) withWords(words []string) string {
	next := -1
	return word.ReplaceAllStringFunc(t.text, func(string) string {
		next++
		return words[next]
	})
}

// shape leaves out the words that may well differ from host to host: those with a digit, and the names of hosts.
func (t hostText) shape(isHost map[string]bool) string {
	words := slices.Clone(t.words)
	for i, w := range words {
		parts := "-" + strings.NewReplacer(".", "-", "_", "-").Replace(w) + "-"
		if isHost[w] || strings.ContainsAny(w, "0123456789") || strings.Contains(parts, "-"+t.host+"-") {
			words[i] = "\x00"
		}
	}
	return t.withWords(words)
}

// alike divides values into groups, in each of which every word is either the same on all hosts or each host's own.
// A group has a host at most once. So a port that one host of three has by itself makes that host a group.
func alike[T any](values []T, textOf func(T) hostText, isHost map[string]bool) (groups [][]T) {
	type entry struct {
		value T
		hostText
	}
	type key struct {
		shape string
		nth   int
	}
	var entries []entry
	for _, value := range values {
		entries = append(entries, entry{value, textOf(value)})
	}
	seen := map[[2]string]int{}
	pending := groupBy(entries, func(e entry) key {
		shape := e.shape(isHost)
		seen[[2]string{e.host, shape}]++
		return key{shape, seen[[2]string{e.host, shape}]}
	})
	for len(pending) > 0 {
		group := pending[0]
		pending = pending[1:]
		var parts [][]entry
		for i := range group[0].words {
			same := groupBy(group, func(e entry) string { return e.words[i] })
			if len(same) > 1 && len(same) < len(group) {
				parts = same
				break
			}
		}
		if parts != nil {
			pending = append(parts, pending...)
			continue
		}
		members := make([]T, len(group))
		for i, e := range group {
			members[i] = e.value
		}
		groups = append(groups, members)
	}
	return groups
}

// A placeholder stands for a word of which each host has its own.
type placeholder struct {
	label  string
	values map[string]string // by host
}

// placeholders are those of one document. Each is explained where it first stands.
type placeholders struct {
	known  []placeholder
	isHost map[string]bool
}

const builtInPlaceholders = 2

func newPlaceholders(hosts []plan.Target) *placeholders {
	p := &placeholders{
		known:  []placeholder{{"<host>", map[string]string{}}, {"<address>", map[string]string{}}},
		isHost: map[string]bool{},
	}
	for _, h := range hosts {
		p.known[0].values[h.Name] = h.Name
		p.known[1].values[h.Name] = h.Address
		p.isHost[h.Name] = true
	}
	return p
}

// merge returns one text for some that are alike, and a line for each placeholder that is new.
func (p *placeholders) merge(texts []hostText) (merged string, explanations []string) {
	words := slices.Clone(texts[0].words)
	for i := range words {
		if len(texts) == 1 || texts[1].words[i] == words[i] {
			continue
		}
		words[i] = p.find(texts, i)
		if words[i] != "" {
			continue
		}
		next := placeholder{label(len(p.known) - builtInPlaceholders), map[string]string{}}
		var values []string
		for _, t := range texts {
			next.values[t.host] = t.words[i]
			values = append(values, t.words[i]+" on "+t.host)
		}
		if len(values) > 2*few {
			values = append(values[:few], fmt.Sprintf("and another on each of %d more", len(values)-few))
		}
		p.known = append(p.known, next)
		words[i] = next.label
		explanations = append(explanations, next.label+" is "+strings.Join(values, ", "))
	}
	return texts[0].withWords(words), explanations
}

// label counts <A> to <Z>, and then <A2>.
func label(n int) string {
	const letters = 26
	if n < letters {
		return fmt.Sprintf("<%c>", 'A'+n)
	}
	return fmt.Sprintf("<%c%d>", 'A'+n%letters, 1+n/letters)
}

// find returns the word at an index with a known placeholder in it, or nothing if none fits every text.
func (p *placeholders) find(texts []hostText, index int) string {
	for _, known := range p.known {
		before, after, found := strings.Cut(texts[0].words[index], known.values[texts[0].host])
		differs := func(t hostText) bool {
			return known.values[t.host] == "" || t.words[index] != before+known.values[t.host]+after
		}
		if found && !slices.ContainsFunc(texts, differs) {
			return before + known.label + after
		}
	}
	return ""
}

// list words the items of a list on one host. Those that differ only in whose they are stand once.
func (p *placeholders) list(items []string, own string) string {
	var parts []string
	for _, same := range groupBy(items, func(item string) string { return p.owned(item).text }) {
		owners := distinct(same, func(item string) string { return p.owned(item).host })
		slices.Sort(owners)
		switch pattern := p.owned(same[0]).text; {
		case len(owners) < 2:
			parts = append(parts, same...)
		case len(owners) == len(p.isHost):
			parts = append(parts, pattern+" of each host")
		case len(owners) == len(p.isHost)-1 && !slices.Contains(owners, own):
			parts = append(parts, pattern+" of each other host")
		default:
			parts = append(parts, pattern+" of "+hostList(owners))
		}
	}
	return strings.Join(parts, ", ")
}

// owned returns an item with placeholders for the words of one host, and that host, if any.
func (p *placeholders) owned(item string) hostText {
	t := newHostText("", item)
	for i, w := range t.words {
		for _, known := range p.known {
			if host := known.owner(w); host != "" && (t.host == "" || t.host == host) {
				t.host = host
				t.words[i] = known.label
				break
			}
		}
	}
	t.text = t.withWords(t.words)
	return t
}

// owner returns the host that has a value, if only one has.
func (p placeholder) owner(value string) (owner string) {
	for host, own := range p.values {
		if own == value && owner != "" {
			return ""
		}
		if own == value {
			owner = host
		}
	}
	return owner
}
