package system

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
)

// Unproxied is the check that a Go program would dial some URLs itself. The other checks dial past any proxy,
// so they prove nothing of a program that would use one.
type Unproxied struct {
	Unit string            `arg:"unit" doc:"Running service whose environment is checked, in the form that a service step takes."`
	Env  map[string]string `arg:"env" doc:"Environment variables to check, instead of a service's."`
	URLs []string          `arg:"urls,required" doc:"URLs that the program will connect to."`
	Like string            `arg:"like" doc:"URL that the program connects to now. If this URL goes through a proxy, the others may too."`
}

// UnproxiedKind defines the check "unproxied".
func UnproxiedKind() kind.Kind {
	return kind.Kind{
		Name:  "unproxied",
		Check: &Unproxied{},
		OneOf: [][]string{{"unit", "env"}},
		Summary: "Passes when `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY` let a Go program connect to the given URLs " +
			"directly.",
		Example: `check "unproxied" "kubelet" {
  hosts = group.nodes
  unit  = "kubelet"
  urls  = ["https://api.example.test:6443"]
}
`,
	}
}

// Check implements kind.Check.
func (u *Unproxied) Check(ctx context.Context, req kind.Request) error {
	env := u.Env
	if u.Unit != "" {
		var err error
		env, err = daemon.Environment(ctx, req.Host, daemon.Named(u.Unit))
		if err != nil {
			return err
		}
	}
	variable := func(name string) string { return cmp.Or(env[name], env[strings.ToLower(name)]) }
	config := httpproxy.Config{
		HTTPProxy:  variable("HTTP_PROXY"),
		HTTPSProxy: variable("HTTPS_PROXY"),
		NoProxy:    variable("NO_PROXY"),
	}
	proxied := func(text string) bool {
		target, err := url.Parse(text)
		if err != nil {
			return false
		}
		proxy, _ := config.ProxyFunc()(target) // it fails only for a CGI program
		return proxy != nil
	}
	var hosts []string
	for _, text := range u.URLs {
		if proxied(text) && !proxied(u.Like) {
			target, _ := url.Parse(text) // it has just been parsed
			hosts = append(hosts, target.Hostname())
		}
	}
	if len(hosts) == 0 {
		return nil
	}
	return kind.Permanent(fmt.Errorf("%s would dial %s through its HTTP proxy. Add that to its NO_PROXY, "+
		"and restart it first", cmp.Or(u.Unit, "it"), strings.Join(hosts, ", ")))
}
