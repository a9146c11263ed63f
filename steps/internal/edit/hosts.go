package edit

import (
	"cmp"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// hostsFields returns the address and the names of a line of a hosts file.
func hostsFields(line string) (address string, names []string) {
	entry, _, _ := strings.Cut(line, "#")
	if fields := strings.Fields(entry); len(fields) > 1 {
		return fields[0], fields[1:]
	}
	return "", nil
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(one string) bool { return strings.EqualFold(one, name) })
}

// HostAddresses returns the addresses that a hosts file has for a name, in its order.
func HostAddresses(src []byte, name string) (all []string) {
	for line := range strings.Lines(string(src)) {
		if address, names := hostsFields(line); hasName(names, name) && !strings.HasPrefix(line, bom) {
			all = append(all, address)
		}
	}
	return all
}

// HostAddress returns the first of those, or "".
func HostAddress(src []byte, name string) string {
	return cmp.Or(HostAddresses(src, name)...)
}

// OtherFamily reports whether one of two texts is an IPv4 address, and the other an IPv6 one.
func OtherFamily(a, b string) bool {
	one, err := netip.ParseAddr(a)
	other, otherErr := netip.ParseAddr(b)
	return err == nil && otherErr == nil && one.Unmap().Is4() != other.Unmap().Is4()
}

// Hosts gives a name one address of its family in a hosts file or, if that is empty, none of
// any family. Other names on its lines stay as they are.
func Hosts(src []byte, name, address string) ([]byte, error) {
	for at, found := 0, false; ; {
		text, err := decode(src)
		if err != nil {
			return nil, err
		}
		if at >= len(text) {
			if found || address == "" {
				return src, nil
			}
			return sparingMarkedLine(src, encode(src, text, insertLines(text, len(text), address+" "+name)))
		}
		line := strings.TrimSuffix(text[at:lineEnd(text, at)], "\n")
		old, names := hostsFields(line)
		switch start := at + strings.Index(line, old); {
		case OtherFamily(old, address):
			at = lineEnd(text, at)
		case hasName(names, name) && behindMark(src, text, at):
			return nil, errBehindMark
		case !hasName(names, name) || old == address:
			found = found || hasName(names, name)
			at = lineEnd(text, at)
		case len(names) > 1:
			span := regexp.MustCompile(`(?i)([ \t]+` + regexp.QuoteMeta(name) + `)(?:[\s#]|$)`).
				FindStringSubmatchIndex(line)
			if span == nil {
				return nil, errorAt(text, at, "the names are not parted by spaces or tabs: correct the line")
			}
			src = encode(src, text, splice(text, at+span[2], at+span[3], ""))
		case address == "" || found:
			src = encode(src, text, deleteLines(text, at, at+len(line)))
		default:
			src = encode(src, text, splice(text, start, start+len(old), address))
		}
	}
}
