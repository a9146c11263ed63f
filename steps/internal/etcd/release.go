package etcd

import (
	"fmt"
	"slices"
)

// release is a version of etcd, as major, minor and patch. One that cannot be read is zero.
type release []int

func releaseOf(version string) release {
	r := make(release, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &r[0], &r[1], &r[2]) // what follows the numbers does not matter
	return r
}

func (r release) before(numbers ...int) bool { return slices.Compare(r, numbers) < 0 }

// series is the release without its patch, as in 3.6.
func (r release) series() string { return fmt.Sprintf("%d.%d", r[0], r[1]) }

func (r release) String() string { return fmt.Sprintf("%s.%d", r.series(), r[2]) }

// hasLearners matters because an older etcd ignores the request's flag and adds a voter, which can cost the quorum.
func (r release) hasLearners() bool { return !r.before(3, 4) }

// movesLeader says that it hands over leadership on request. An older one does so only as it stops.
func (r release) movesLeader() bool { return !r.before(3, 3) }

// keepsCertificates says that a client which dials an IP address gets the certificate that was there at the start.
func (r release) keepsCertificates() bool {
	return r.before(3, 2, 19) || (!r.before(3, 3) && r.before(3, 3, 4))
}

// forgetsPromotions says that a promoted member can be a learner again after an upgrade to 3.6.
func (r release) forgetsPromotions() bool { return !r.before(3, 5) && r.before(3, 5, 24) }
