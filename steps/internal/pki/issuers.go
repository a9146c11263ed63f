package pki

import (
	"crypto/x509"
	"slices"
	"time"
)

// Issuers returns the CAs above chain[0], nearest first, as far as given and the rest of chain have them.
// found says whether that path, chain[0] included, has one of given. Dates play no part.
func Issuers(chain, given []*x509.Certificate) (issuers []*x509.Certificate, found bool) {
	// Of a CA that was renewed with its key, the copy that lasts longest counts.
	candidates := slices.Concat(given, chain[1:])
	slices.SortStableFunc(candidates, func(a, b *x509.Certificate) int { return b.NotAfter.Compare(a.NotAfter) })
	found = slices.ContainsFunc(given, chain[0].Equal)
	for below := chain[0]; ; {
		isIssuer := func(ca *x509.Certificate) bool { return signed(ca, below) }
		found = found || slices.ContainsFunc(given, isIssuer)
		i := slices.IndexFunc(candidates, isIssuer)
		if i < 0 || slices.Contains(issuers, candidates[i]) {
			return issuers, found
		}
		below = candidates[i]
		if slices.Contains(given, below) {
			candidates = given // what the file has above a trusted CA does not count
		}
		issuers = append(issuers, below)
	}
}

// FirstEnd returns when the first of some certificates ends, or the zero time if there are none.
func FirstEnd(certificates []*x509.Certificate) (end time.Time) {
	for _, cert := range certificates {
		if end.IsZero() || cert.NotAfter.Before(end) {
			end = cert.NotAfter
		}
	}
	return end
}
