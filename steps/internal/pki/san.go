package pki

import (
	"crypto/x509"
	"encoding/asn1"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

// A SAN is a subject alternative name: an IP address, or a DNS name that may
// start with a wildcard. Equal names compare equal with ==.
type SAN struct {
	ip   netip.Addr
	name string // lower case
}

// Underscores are not legal in host names, but clusters use them and Go
// accepts them.
var dnsName = regexp.MustCompile(`^(\*\.)?(\w([\w-]{0,61}\w)?\.)*\w([\w-]{0,61}\w)?$`)

// ParseSAN reads an IP address or DNS name.
func ParseSAN(s string) (SAN, error) {
	if ip, err := netip.ParseAddr(s); err == nil {
		if ip.Zone() != "" {
			return SAN{}, fmt.Errorf("SAN %q has a zone, which a certificate cannot hold: use %q", s, ip.WithZone(""))
		}
		return SAN{ip: ip.Unmap()}, nil
	}
	host, _, portErr := net.SplitHostPort(s)
	lastLabel := s[strings.LastIndexByte(s, '.')+1:]
	switch {
	case s == "":
		return SAN{}, errors.New("a SAN is empty: give an IP address or a DNS name")
	case strings.Contains(s, "://"):
		return SAN{}, fmt.Errorf("SAN %q is a URL: give only its host", s)
	case portErr == nil:
		return SAN{}, fmt.Errorf("SAN %q has a port: use %q", s, host)
	case len(s) > 253 || !dnsName.MatchString(s) || strings.Trim(lastLabel, "0123456789") == "":
		return SAN{}, fmt.Errorf("SAN %q is neither an IP address nor a DNS name: give one such as 10.0.0.1, "+
			"api.example.com or *.example.com", s)
	}
	return SAN{name: strings.ToLower(s)}, nil
}

// UnmarshalText implements encoding.TextUnmarshaler with ParseSAN.
func (s *SAN) UnmarshalText(text []byte) (err error) {
	*s, err = ParseSAN(string(text))
	return err
}

// MarshalText implements encoding.TextMarshaler.
func (s SAN) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

func (s SAN) String() string {
	if s.ip.IsValid() {
		return s.ip.String()
	}
	return s.name
}

// In reports whether the certificate lists this very name. Being covered by a
// wildcard does not count.
func (s SAN) In(cert *x509.Certificate) bool {
	return slices.ContainsFunc(cert.DNSNames, s.isName) ||
		slices.ContainsFunc(cert.IPAddresses, func(ip net.IP) bool { return s.isIP(ip) })
}

// SANs returns a certificate's DNS names and then its IP addresses.
func SANs(cert *x509.Certificate) []string {
	names := slices.Clone(cert.DNSNames)
	for _, ip := range cert.IPAddresses {
		names = append(names, ip.String())
	}
	return names
}

// Tags of GeneralName (RFC 5280, section 4.2.1.6).
const (
	tagDNS = 2
	tagIP  = 7
)

func (s SAN) generalName() asn1.RawValue {
	if s.ip.IsValid() {
		return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tagIP, Bytes: s.ip.AsSlice()}
	}
	return asn1.RawValue{Class: asn1.ClassContextSpecific, Tag: tagDNS, Bytes: []byte(s.name)}
}

func (s SAN) is(name asn1.RawValue) bool {
	return name.Tag == tagDNS && s.isName(string(name.Bytes)) || name.Tag == tagIP && s.isIP(name.Bytes)
}

func (s SAN) isName(name string) bool { return s.name != "" && strings.EqualFold(s.name, name) }

func (s SAN) isIP(raw []byte) bool {
	ip, ok := netip.AddrFromSlice(raw)
	return ok && ip.Unmap() == s.ip
}
