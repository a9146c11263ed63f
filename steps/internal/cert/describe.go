package cert

import (
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/wait"
)

const endKey = "valid until"

// describeOrder is what a plan shows in place of the text of a certificate.
func (c *Certificate) describeOrder(o order, result *x509.Certificate) []edit.Change {
	if o.isNew {
		return c.describeNew(result, o.changes)
	}
	return c.describe(o.old, result, o.changes)
}

func (c *Certificate) describe(old, reissued *x509.Certificate, changes pki.Changes) []edit.Change {
	keys := slices.Concat(
		difference("subject", []string{old.Subject.String()}, []string{reissued.Subject.String()}),
		difference("SANs", pki.SANs(old), pki.SANs(reissued)),
		difference("usages", pki.Usages(old), pki.Usages(reissued)),
	)
	if _, same := pki.Issuers([]*x509.Certificate{old}, changes.Issuers); changes.Issuers != nil && !same {
		keys = append(keys, difference("CA", []string{old.Issuer.String()}, []string{"the one in " + c.CACert})...)
	}
	if !old.NotAfter.Equal(reissued.NotAfter) {
		keys = append(keys, c.renewal(old, reissued, changes)...)
	}
	if id := pki.KeyID(old.PublicKey); id != pki.KeyID(reissued.PublicKey) {
		keys = append(keys, difference("key", []string{id}, []string{"the one in " + c.Key})...)
	}
	return keys
}

func (c *Certificate) describeNew(issued *x509.Certificate, changes pki.Changes) []edit.Change {
	end := days(c.ValidFor) + " from now"
	if issued.NotAfter.Equal(changes.Limit) {
		end = "when its CA ends"
	}
	return []edit.Change{
		{Key: "subject", After: new(issued.Subject.String())},
		{Key: "SANs", After: new(strings.Join(pki.SANs(issued), ", "))},
		{Key: "usages", After: new(strings.Join(pki.Usages(issued), ", "))},
		{Key: "CA", After: new("the one in " + c.CACert)},
		{Key: endKey, After: &end},
	}
}

const day = 24 * time.Hour

func days(term wait.Duration) string {
	return fmt.Sprintf("%.4g days", float64(term)/float64(day))
}

// renewal describes the new end. One that moves with the clock is in words, so that the same state gives the same plan.
func (c *Certificate) renewal(old, renewed *x509.Certificate, changes pki.Changes) []edit.Change {
	end := "a full term from now"
	term := renewed.NotAfter.Sub(renewed.NotBefore).Round(day)
	oldTerm := old.NotAfter.Sub(old.NotBefore).Round(day)
	switch {
	case renewed.NotAfter.Equal(changes.Limit):
		end = date(changes.Limit) + ", when its CA ends"
		c.warnings = []string{
			fmt.Sprintf("the CA of %s ends on %s, and the certificate cannot last longer. Renew the CA", c.Path,
				date(changes.Limit)),
		}
	case term > oldTerm+day:
		c.warnings = []string{fmt.Sprintf("%s had a term of %d days, and would soon be due again. "+
			"The new one has %d, until %s",
			c.Path, oldTerm/day, term/day, date(renewed.NotAfter))}
	}
	return difference(endKey, []string{date(old.NotAfter)}, []string{end})
}

func date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

func difference(key string, before, after []string) []edit.Change {
	if slices.Equal(before, after) {
		return nil
	}
	return []edit.Change{{Key: key, Before: new(strings.Join(before, ", ")), After: new(strings.Join(after, ", "))}}
}
