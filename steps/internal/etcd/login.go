package etcd

import (
	"cmp"
	"fmt"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/etcdapi"
)

// Login is who to be if etcd's authentication is on. No result holds it, so a playbook merges it into each member.
type Login struct {
	User     string          `json:"user,omitempty" arg:"user" doc:"Name of an etcd user with the root role. By default, root."`
	Password kind.Credential `json:"password,omitempty" arg:"password" doc:"Password of the etcd user. Without one, etcd authenticates by the client certificate."`
}

type loginKey struct {
	Login
	cluster string
}

// login returns nil for a member with no password.
func (r *Routes) login(m Member) *etcdapi.Login {
	if m.Password == "" {
		return nil
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	key := loginKey{m.Login, m.ClusterID}
	if r.logins == nil {
		r.logins = map[loginKey]*etcdapi.Login{}
	}
	if r.logins[key] == nil {
		r.logins[key] = &etcdapi.Login{User: cmp.Or(m.User, "root"), Password: string(m.Password)}
	}
	return r.logins[key]
}

// howToBeRoot is the next step after a denial.
func howToBeRoot() string {
	return fmt.Sprintf("Give the password of a user with the role root as etcd_password, with etcd_user if that is "+
		"not root. Or have root's certificate on every member's host. %s, and likewise client_key",
		overrideHint("client_cert"))
}
