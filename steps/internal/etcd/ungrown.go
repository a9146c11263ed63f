package etcd

import (
	"context"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Ungrown is the check that no member has joined a cluster beside the given ones. They need no IDs.
type Ungrown struct{ Cluster }

// UngrownKind defines the check "etcd_ungrown".
func UngrownKind(routes *Routes) kind.Kind {
	return kind.Kind{
		Name:    "etcd_ungrown",
		Check:   &Ungrown{Cluster: Cluster{Routes: routes}},
		Summary: "Passes unless a member lists more members than are given. Members that do not answer are ignored.",
		Example: memberExample + `
check "etcd_ungrown" "ungrown" {
  via     = "local"
  members = data.member
}
`,
	}
}

// Check implements kind.Check.
func (u *Ungrown) Check(ctx context.Context, req kind.Request) error {
	return u.present(req.Host).each(func(m Member) error {
		listed := 0
		_ = u.with(ctx, req.Host, m, dial.Timeout, func(ctx context.Context, client client) error {
			list, err := client.Members(ctx)
			listed = len(list)
			return err
		})
		if listed <= len(u.Members) {
			return nil
		}
		return kind.Permanent(fmt.Errorf("its cluster has grown from %d to %d members, and the new ones would go on "+
			"without it. Remove them first", len(u.Members), listed))
	}).err()
}
