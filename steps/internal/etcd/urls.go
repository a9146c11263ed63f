package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/etcdapi"
	"github.com/migrate/migrate/steps/internal/undo"
)

// PeerURLs is the step that changes the URLs at which the cluster knows a member.
type PeerURLs struct {
	Cluster
	URLs          []string `arg:"urls,required" doc:"New peer URLs of the member."`
	BeforeRestart bool     `arg:"before_restart" doc:"Whether the member listens on the new URLs only after a later restart. If true, the URLs are not tested first."`

	member, through Member
	target          []string
}

// PeerURLsKind defines the step "etcd_peer_urls".
func PeerURLsKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:  "etcd_peer_urls",
		Step:  &PeerURLs{Cluster: Cluster{Routes: routes}},
		Scope: kind.Resource,
		Summary: "Registers a member's peer URLs in the cluster, after testing that every other member can reach " +
			"them.",
		Example: memberExample + `
step "etcd_peer_urls" "register" {
  hosts   = group.etcd
  members = data.member
  urls    = ["https://${hostport(host.vars.private_ip, 2380)}"]
}
`,
	}
}

var _ kind.Applier = (*PeerURLs)(nil)

type urlChange struct {
	Before []string `json:"before"`
	After  []string `json:"after"`
}

// Plan implements kind.Step.
func (p *PeerURLs) Plan(ctx context.Context, req kind.Request) (change kind.Change, err error) {
	p.member, err = p.subject(req)
	if err != nil {
		return change, err
	}
	if len(p.URLs) == 0 || len(endpoints(p.URLs)) != len(p.URLs) {
		return change, kind.Permanent(
			errors.New("urls must be one or more URLs with a port, such as https://10.0.0.1:2380"))
	}
	listed, err := p.look(ctx, req.Host)
	if err != nil {
		return change, err
	}
	if listed.IsLearner {
		return change, kind.Permanent(errLearner) // an update makes some releases list it as a voter
	}

	prior, err := undo.Decode[urlChange](req.Prior)
	if err != nil {
		return change, err
	}
	p.target = p.URLs
	if req.Direction == kind.Rollback {
		p.target = prior.Before
		if !sameSet(listed.PeerURLs, prior.Before) && !sameSet(listed.PeerURLs, prior.After) && !req.Force {
			return change, kind.Permanent(&kind.ConflictError{
				Subject:  "the peer URL of " + p.member.Name,
				Now:      strings.Join(listed.PeerURLs, "\n") + "\n",
				Restored: strings.Join(prior.Before, "\n") + "\n",
			})
		}
	}
	change.Pending = !sameSet(listed.PeerURLs, p.target)
	if change.Pending {
		if err := p.requireRight(ctx, req, p.through, tryAdministering); err != nil {
			return change, err
		}
		change.Summary = fmt.Sprintf("update member %s (%s)", p.member.Name, p.member.ID)
		change.Reversal = fmt.Sprintf("register member %s at %s again", p.member.Name,
			strings.Join(listed.PeerURLs, ","))
		change.Diff = []kind.Difference{
			{
				Key:    "peer URLs",
				Before: new(strings.Join(listed.PeerURLs, ",")),
				After:  new(strings.Join(p.target, ",")),
			},
		}
	}
	change.Undo, err = undo.Encode(urlChange{listed.PeerURLs, p.target})
	return change, err
}

// look asks the member how it is listed. Before a restart, it may be down for its URL, so then any other will do.
func (p *PeerURLs) look(ctx context.Context, from kind.Reader) (listed *etcdapi.Member, err error) {
	var candidates []Member
	if p.BeforeRestart {
		for _, host := range without(p.present(from).hosts(), []string{p.member.Host}) {
			candidates = append(candidates, p.Members[host])
		}
	}
	for _, p.through = range append(candidates, p.member) {
		err = p.with(ctx, from, p.through, 2*dial.Timeout, func(ctx context.Context, c client) (err error) {
			// The read makes sure that an update whose reply was lost shows in the list.
			if err = c.read(ctx); err == nil {
				listed, err = c.listed(ctx, p.member.ID)
			}
			return err
		})
		if err == nil {
			break
		}
	}
	return listed, err
}

// Apply implements kind.Applier. etcd accepts a URL that nobody listens on, so we try it first.
func (p *PeerURLs) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	if !p.BeforeRestart {
		if err := p.probe(ctx, host.Reader, map[string][]string{p.member.Host: p.target}); err != nil {
			return fmt.Errorf("the URL was not registered, because it does not work:\n%w", err)
		}
	}
	id, err := strconv.ParseUint(p.member.ID, 16, 64)
	if err != nil {
		return err
	}
	return p.with(ctx, host.Reader, p.through, 3*dial.Timeout, func(ctx context.Context, c client) error {
		return outcome("updating the member", c.Update(ctx, id, p.target))
	})
}

// outcome words the error of a call that changes the cluster. One that timed out may have worked.
func outcome(what string, err error) error {
	if etcdapi.IsUnsure(err) {
		return fmt.Errorf("%w: %w", kind.ErrUnknownOutcome, failure(what, err))
	}
	return failure(what, err)
}

// Listed is the check that every member's own list has the given URLs, which are by host.
type Listed struct {
	Cluster
	PeerURLs   map[string][]string `arg:"peer_urls" doc:"Peer URLs that must be listed, by host."`
	ClientURLs map[string][]string `arg:"client_urls" doc:"Client URLs that must be listed, by host."`
}

// ListedKind defines the check "etcd_urls".
func ListedKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:    "etcd_urls",
		Check:   &Listed{Cluster: Cluster{Routes: routes}},
		Summary: "Passes when every member's member list has the given URLs.",
		Example: memberExample + `
check "etcd_urls" "listed" {
  via       = "local"
  members   = data.member
  peer_urls = { for h in group.etcd : h.name => ["https://${hostport(h.vars.private_ip, 2380)}"] }
}
`,
	}
}

// Check implements kind.Check.
func (l *Listed) Check(ctx context.Context, req kind.Request) error {
	present := l.present(req.Host)
	return present.each(func(m Member) error {
		return l.with(ctx, req.Host, m, dial.Timeout, func(ctx context.Context, c client) error {
			for _, host := range present.hosts() {
				listed, err := c.listed(ctx, l.Members[host].ID)
				if err != nil {
					return err
				}
				for _, urls := range [][2][]string{
					{listed.PeerURLs, l.PeerURLs[host]},
					{listed.ClientURLs, l.ClientURLs[host]},
				} {
					if have, want := urls[0], urls[1]; want != nil && !sameSet(have, want) {
						return fmt.Errorf("it lists %s at %s, not %s", host, strings.Join(have, ","),
							strings.Join(want, ","))
					}
				}
			}
			return nil
		})
	}).err()
}

// securest returns the first of a member's URLs that has TLS, or else the first.
func securest(urls []string) string {
	at := slices.IndexFunc(urls, func(url string) bool { return strings.HasPrefix(url, "https:") })
	if at >= 0 {
		return urls[at]
	}
	return cmp.Or(urls...)
}
