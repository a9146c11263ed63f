// Package etcd runs an etcd cluster on the public addresses of a lab's hosts, and observes it from outside.
package etcd

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/pki"
)

// The ports of every member.
const (
	ClientPort = 2379
	PeerPort   = 2380
)

// Conventional paths on a host; see lab.Host.Path.
const (
	PKIDir          = "/etc/etcd/pki" // ca, server and peer, each .crt and .key
	EnvironmentFile = "/etc/default/etcd"
	ConfigFile      = "/etc/etcd/etcd.yaml"
	UnitFile        = "/etc/systemd/system/etcd.service"
	DebianUnitFile  = "/lib/systemd/system/etcd.service"
	DataDir         = "/var/lib/etcd/default"
	Program         = "/usr/bin/etcd"
	Tool            = "/usr/bin/etcdutl" // which Debian's release lacks
)

// Config describes a cluster. The zero value is Debian's etcd on every host, set up by environment files.
type Config struct {
	// Binary is the absolute path of the etcd to install. Empty means Debian's 3.4, which only real hosts have.
	Binary string
	// Members is how many of the lab's first hosts take part. Zero means all.
	Members int
	// Layouts are dealt to the members in turn. Empty means Env. An installer's stands alone, and needs real hosts.
	Layouts []Layout

	// Wildcard listens on 0.0.0.0. It needs real hosts.
	Wildcard bool
	// NoLoopback leaves out the client listener and SAN for 127.0.0.1. Loopback hosts never have that listener, and
	// always have the SAN.
	NoLoopback bool
	// ServerAuthOnly leaves clientAuth out of the server certificates.
	ServerAuthOnly bool
	// OperatorHoldsCAKey puts the CA's key at Cluster.CAKey, instead of on the first host.
	OperatorHoldsCAKey bool

	// Settings returns a member's own, by flag. An empty value leaves a usual one out.
	Settings func(*lab.Host) map[string]string
	// Prepare is called for each member between its installation and its start.
	Prepare func(context.Context, *Cluster, *lab.Host) error
	// Password is root's, for the lab's own clients once authentication is on.
	Password string
}

// A Cluster is a set of members with mutual TLS on both ports. It ends with its lab.
type Cluster struct {
	Hosts []*lab.Host
	// CAKey is the path of the CA's key on the operator's side, if it is there.
	CAKey string

	lab      *lab.Lab
	config   Config
	ca       *pki.Authority
	tls      *tls.Config
	controls controls
}

// controls are scripts for a member's host.
type controls struct{ start, stop, active string }

// Starting reloads the unit as a reboot would, and clears systemd's count of recent starts.
func unitControls() controls {
	return controls{
		"systemctl daemon-reload; systemctl reset-failed etcd; systemctl start --no-block etcd", "systemctl stop etcd",
		"systemctl is-active etcd",
	}
}

// Adopt observes the static pods that kubeadm has made, and adds their hosts to the group "etcd".
func Adopt(ctx context.Context, l *lab.Lab, hosts []*lab.Host) (*Cluster, error) {
	const dir, manifest = "/etc/kubernetes/pki/etcd/", "/etc/kubernetes/manifests/etcd.yaml"
	certificate, err := hosts[0].Run(ctx, "cat "+dir+"ca.crt")
	key, keyErr := hosts[0].Run(ctx, "cat "+dir+"ca.key")
	if err := errors.Join(err, keyErr); err != nil {
		return nil, err
	}
	c := &Cluster{
		Hosts: hosts,
		lab:   l,
		controls: controls{
			"mv /root/etcd.yaml " + manifest, "mv " + manifest + " /root && pidwait -x etcd || true", "true",
		},
	}
	c.ca, err = pki.Existing(pki.Pair{Certificate: []byte(certificate), Key: []byte(key)})
	if err != nil {
		return nil, err
	}
	for _, h := range hosts {
		h.Groups = append(h.Groups, "etcd")
	}
	return c, errors.Join(c.equipOperator(), l.WriteInventory())
}

// Observe is for members that something else runs, and adds their hosts to the group "etcd".
func Observe(l *lab.Lab, hosts []*lab.Host, client *tls.Config) (*Cluster, error) {
	for _, h := range hosts {
		h.Groups = append(h.Groups, "etcd")
	}
	return &Cluster{Hosts: hosts, lab: l, tls: client, controls: controls{active: "true"}}, l.WriteInventory()
}

// Start installs a cluster, adds its hosts to the inventory's group "etcd", and waits until it is healthy.
// The operator gets ca.crt, client.crt and client.key in the folder pki of the lab's Dir.
func Start(ctx context.Context, l *lab.Lab, config Config) (*Cluster, error) {
	if config.Members == 0 {
		config.Members = len(l.Hosts)
	}
	if len(config.Layouts) == 0 {
		config.Layouts = []Layout{Env}
	}
	switch {
	case config.Members < 1 || config.Members > len(l.Hosts):
		return nil, fmt.Errorf("%d hosts cannot hold %d members", len(l.Hosts), config.Members)
	case !l.Hosts[0].Real() && (config.Wildcard || config.Binary == ""):
		return nil, errors.New("wildcard listeners and Debian's etcd need real hosts")
	}

	ca, err := pki.NewAuthority("etcd-ca")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Hosts: l.Hosts[:config.Members], lab: l, config: config, ca: ca, controls: unitControls()}
	if config.Layouts[0] == RKE {
		c.controls = controls{"docker start etcd", "docker stop etcd", "true"}
	}
	if config.Layouts[0].isCompose() {
		c.controls = controls{compose + "up --detach", compose + "stop", "true"}
	}
	if err := c.equipOperator(); err != nil {
		return nil, err
	}
	var installs errgroup.Group
	for i, h := range c.Hosts {
		h.Groups = append(h.Groups, "etcd")
		installs.Go(func() error {
			err := c.install(ctx, h, config.Layouts[i%len(config.Layouts)])
			if err != nil || config.Prepare == nil {
				return err
			}
			return config.Prepare(ctx, c, h)
		})
	}
	if err := errors.Join(installs.Wait(), l.WriteInventory()); err != nil {
		return nil, err
	}
	if err := c.Start(ctx, c.Hosts...); err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Cluster) install(ctx context.Context, h *lab.Host, layout Layout) error {
	installer, ok := map[Layout]func(context.Context, *lab.Host) error{
		OpenShift: c.installOpenShift,
		Kubespray: c.installKubespray,
		RKE:       c.installRKE,
	}[layout]
	if ok {
		if err := errors.Join(c.Equip(ctx, h), installer(ctx, h)); err != nil || layout == RKE {
			return err
		}
		_, err := h.Run(ctx, "systemctl enable --quiet etcd")
		return err
	}
	certificates, err := c.certificates(h)
	if err != nil {
		return err
	}
	settings, err := layout.files(h, c.settings(h))
	if err != nil {
		return err
	}
	if err := errors.Join(write(ctx, h, slices.Concat(certificates, settings)...), c.Equip(ctx, h)); err != nil {
		return err
	}
	if h.Real() && !layout.isCompose() {
		_, err = h.Run(ctx, "chown etcd:etcd "+PKIDir+"/server.* "+PKIDir+"/peer.* && systemctl enable --quiet etcd")
	}
	return err
}

func write(ctx context.Context, h *lab.Host, files ...file) error {
	for _, f := range files {
		if h.Feed(ctx, "cmp -s - "+h.Path(f.path), bytes.NewReader(f.content)) == nil {
			continue // a daemon that runs may have read it
		}
		if err := h.WriteFile(ctx, f.path, f.content, f.mode); err != nil {
			return err
		}
	}
	return nil
}

// Equip gives a host the cluster's etcd program, and its tool.
func (c *Cluster) Equip(ctx context.Context, h *lab.Host) error {
	switch {
	case c.config.Layouts[0].inContainer():
		return c.equipDocker(ctx, h)
	case c.config.Binary == "":
		return nil
	case !h.Real():
		if err := os.MkdirAll(filepath.Dir(h.Path(Program)), 0o755); err != nil {
			return err
		}
		return errors.Join(os.Symlink(c.config.Binary, h.Path(Program)), os.Symlink("etcd", h.Path(Tool)))
	}
	if err := h.Install(ctx, c.config.Binary, Program); err != nil {
		return err
	}
	_, err := h.Run(ctx, "ln -sf etcd "+Tool)
	return err
}

// Stop stops members, and returns when their processes have ended.
func (c *Cluster) Stop(ctx context.Context, hosts ...*lab.Host) error {
	return runOn(ctx, hosts, c.controls.stop)
}

// Start starts members together and waits until each is healthy, which takes a quorum.
func (c *Cluster) Start(ctx context.Context, hosts ...*lab.Host) error {
	if err := runOn(ctx, hosts, c.controls.start); err != nil {
		return err
	}
	return c.waitHealthy(ctx, hosts)
}

// Restart stops and starts members, one at a time.
func (c *Cluster) Restart(ctx context.Context, hosts ...*lab.Host) error {
	for _, h := range hosts {
		if err := c.Stop(ctx, h); err != nil {
			return err
		}
		if err := c.Start(ctx, h); err != nil {
			return err
		}
	}
	return nil
}

// Log returns the last lines of a member's output, or why they cannot be had.
func Log(ctx context.Context, h *lab.Host) string {
	log, err := h.Run(ctx, "journalctl -u etcd -n 20 --no-pager -o cat; "+
		"docker logs --tail 20 etcd 2>&1 | grep -v daemon; tail -qn 10 /var/log/pods/*/etcd/*.log; true")
	if err != nil {
		return err.Error()
	}
	return strings.TrimSpace(log)
}

func runOn(ctx context.Context, hosts []*lab.Host, script string) error {
	var runs errgroup.Group
	for _, h := range hosts {
		runs.Go(func() error {
			_, err := h.Run(ctx, script)
			return err
		})
	}
	return runs.Wait()
}
