package etcd

import (
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/internal/diagnosis"
)

// mixedVersions finds the members that are behind the newest.
func (d *Doctor) mixedVersions(members []*memberStatus) {
	members = slices.DeleteFunc(slices.Clone(members), func(m *memberStatus) bool { return m.status.Header == nil })
	if len(members) == 0 {
		return
	}
	byRelease := func(a, b *memberStatus) int {
		return slices.Compare(releaseOf(a.status.Version), releaseOf(b.status.Version))
	}
	oldest, newest := slices.MinFunc(members, byRelease), slices.MaxFunc(members, byRelease)
	if byRelease(oldest, newest) == 0 {
		return
	}
	var versions []string
	for _, m := range members {
		versions = append(versions, m.Host+" runs "+m.status.Version)
	}
	variable := "binary=FILE"
	if oldest.in.view != nil {
		variable = "image=IMAGE"
	}
	d.add(diagnosis.Finding{
		Kind:     "mixed-versions",
		Warning:  true,
		Host:     oldest.Host,
		Evidence: strings.Join(versions, ", ") + ".",
		Cause:    "An upgrade is half done. Finish it with etcd " + newest.status.Version + ", or roll it back.",
		Cure:     "migrate apply etcd-upgrade -i " + d.Inventory + " --var " + variable,
	})
}

// nearQuota finds the first member whose database has used four fifths of its quota, unless the alarm is raised.
func (d *Doctor) nearQuota(members []*memberStatus) {
	for _, m := range members {
		size, quota := m.status.DatabaseSize, quotaOf(m.in.value(quotaSetting))
		if quota < 0 || size < quota/5*4 || slices.ContainsFunc(m.status.Errors, alarmText.MatchString) {
			continue
		}
		d.add(diagnosis.Finding{
			Kind:     "near-quota",
			Warning:  true,
			Host:     m.Host,
			Evidence: fmt.Sprintf("Its database has %d of the %d MiB that it may have.", size>>20, quota>>20),
			Cause:    "At the quota, the whole cluster takes no writes. Compact and defragment, or raise it.",
			Cure:     d.raiseQuota(m),
		})
		return
	}
}

// raiseQuota is the command that doubles it.
func (d *Doctor) raiseQuota(m *memberStatus) string {
	return fmt.Sprintf(`migrate apply etcd-reconfigure -i %s --var 'set={ %s = %d }'`, d.Inventory, quotaSetting,
		2*max(quotaOf(m.in.value(quotaSetting)), m.status.DatabaseSize))
}
