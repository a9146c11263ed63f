package report

import (
	"fmt"
	"net/netip"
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
// It tells a private address from a public one and from one of another network, unless that is the host's own.
func (p *placeholders) shape(t hostText) string {
	words := slices.Clone(t.words)
	for i, w := range words {
		address, err := netip.ParseAddr(w)
		switch {
		case err == nil && address.IsPrivate() && !p.isOwn(t.host, w) && p.known[1].owners[w] == "":
			network, _ := address.Prefix(address.BitLen() / 2)
			words[i] = network.String()
		case p.known[0].values[w] != "" || strings.ContainsAny(w, "0123456789") || namesHost(w, t.host):
			words[i] = "0"
		}
	}
	return t.withWords(words)
}

var dashes = strings.NewReplacer(".", "-", "_", "-")

// namesHost reports whether a word is a host's name, or has it as a part.
func namesHost(word, host string) bool {
	return strings.Contains("-"+dashes.Replace(word)+"-", "-"+dashes.Replace(host)+"-")
}

// alike divides values into groups, in each of which every word is either the same on all hosts or each host's own.
// A group has a host at most once. So a port that one host of three has by itself makes that host a group.
func alike[T any](values []T, textOf func(T) hostText, p *placeholders) (groups [][]T) {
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
		shape := p.shape(e.hostText)
		seen[[2]string{e.host, shape}]++
		return key{shape, seen[[2]string{e.host, shape}]}
	})
	for len(pending) > 0 {
		group := pending[0]
		pending = pending[1:]
		var parts [][]entry
		for i := range group[0].words {
			same := groupBy(group, func(e entry) string { return e.words[i] })
			if len(same) == 1 || len(same) == len(group) {
				continue
			}
			// Is it usual to have this word, or to have one's own? The host that has another's is the odd one.
			own := len(filter(group, func(e entry) bool { return p.isOwn(e.host, e.words[i]) }))
			shared := len(slices.MaxFunc(same, func(a, b []entry) int { return len(a) - len(b) }))
			parts = groupBy(group, func(e entry) string {
				isOwn := p.isOwn(e.host, e.words[i])
				switch {
				case isOwn && own > shared:
					return ""
				case isOwn && own == shared:
					return "\x00" + e.host
				}
				return e.words[i]
			})
			break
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
	owners map[string]string // by value; empty if several hosts have it
}

func newPlaceholder(label string) placeholder {
	return placeholder{label, map[string]string{}, map[string]string{}}
}

func (p placeholder) set(host, value string) {
	p.values[host] = value
	if _, taken := p.owners[value]; taken {
		host = ""
	}
	p.owners[value] = host
}

// placeholders are those of one document. Each is explained where it first stands.
type placeholders struct {
	known []placeholder
	order []string // of the hosts
}

const builtInPlaceholders = 2

func newPlaceholders(hosts []plan.Target) *placeholders {
	p := &placeholders{known: []placeholder{newPlaceholder("<host>"), newPlaceholder("<address>")}}
	for _, h := range hosts {
		p.known[0].set(h.Name, h.Name)
		p.known[1].set(h.Name, h.Address)
		p.order = append(p.order, h.Name)
	}
	return p
}

// isOwn reports whether a word is a host's name or address.
func (p *placeholders) isOwn(host, word string) bool {
	has := func(k placeholder) bool { return k.values[host] == word }
	return slices.ContainsFunc(p.known[:builtInPlaceholders], has)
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
		next := newPlaceholder(label(len(p.known) - builtInPlaceholders))
		var values []string
		for _, t := range texts {
			next.set(t.host, t.words[i])
			values = append(values, t.words[i]+" on "+t.host)
		}
		if len(values) > 2*few {
			values = append(values[:few], fmt.Sprintf("and another on each of %d more (see --full)",
				len(values)-few))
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
	owned := map[string]hostText{}
	for _, item := range items {
		owned[item] = p.owned(item)
	}
	for _, same := range groupBy(items, func(item string) string { return owned[item].text }) {
		owners := distinct(same, func(item string) string { return owned[item].host })
		switch pattern := owned[same[0]].text; {
		case len(owners) < 2:
			parts = append(parts, same...)
		case slices.Equal(owners, p.order):
			parts = append(parts, pattern+" of each host")
		case slices.Equal(owners, filter(p.order, func(host string) bool { return host != own })):
			parts = append(parts, pattern+" of each other host")
		default:
			parts = append(parts, pattern+" of "+hostList(owners))
		}
	}
	return strings.Join(parts, ", ")
}

// patterns words a whole list without saying whose its items are.
func (p *placeholders) patterns(items []string) string {
	return strings.Join(distinct(items, func(item string) string {
		owned := p.owned(item)
		if owned.host == "" {
			return item
		}
		return "every " + owned.text
	}), ", ")
}

// owned returns an item with placeholders for the words of one host, and that host, if any.
func (p *placeholders) owned(item string) hostText {
	t := newHostText("", item)
	for i, w := range t.words {
		for _, known := range p.known {
			host := known.owners[w]
			if host != "" && (t.host == "" || t.host == host) {
				t.host = host
				t.words[i] = known.label
				break
			}
		}
	}
	t.text = t.withWords(t.words)
	return t
}
