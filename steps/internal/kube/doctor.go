package kube

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/pki"
	"github.com/migrate/migrate/steps/internal/system"
)

// Doctor is the data that says what is wrong with the addresses of a Kubernetes cluster.
type Doctor struct {
	In        []string `arg:"in,required" doc:"Hosts to examine."`
	Inventory string   `arg:"inventory" doc:"Inventory to name in suggested fix commands."`

	Findings []diagnosis.Finding  `out:"findings" doc:"Findings that migrate doctor prints."`
	Examined []diagnosis.Examined `out:"examined" doc:"What was examined on each host."`

	hosts    map[string]Host
	endpoint string // as kubeadm-config has it
	uses     []use
}

// DoctorKind defines the data "kube_diagnosis".
func DoctorKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_diagnosis",
		Data:    &Doctor{Inventory: "INVENTORY"},
		Summary: "Diagnoses problems with a Kubernetes cluster's addresses.",
		Example: `data "kube_diagnosis" "diagnosis" {
  via = "local"
  in  = group.nodes[*].name
}
`,
	}
}

var _ kind.Volatile = (*Doctor)(nil)

// ChangesByItself implements kind.Volatile.
func (*Doctor) ChangesByItself() {}

// use is a place that names a server.
type use struct {
	host, place string
	server      *url.URL
	own         bool // it is the API server on that very host
}

// Read implements kind.Data.
func (d *Doctor) Read(ctx context.Context, req kind.Request) error {
	d.hosts = map[string]Host{}
	for _, name := range slices.Sorted(slices.Values(d.In)) {
		if err := d.examine(ctx, req.Host.Other(name)); err != nil {
			d.cannotExamine(name, false, err)
		}
	}
	if name := d.administrator(); name != "" {
		// An API that is down is a symptom, which must not drown its cause.
		if err := d.askCluster(ctx, req.Host.Other(name), d.hosts[name]); err != nil {
			d.cannotExamine(name, true, err)
		} else {
			d.examined(name, "through the API, the Nodes' addresses and the cluster's endpoint")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(d.hosts)) {
		if server := d.hosts[name].APIServer; server != nil {
			d.judgeCertificate(ctx, req.Host.Other(name), server)
		}
		if h := d.hosts[name]; h.Installer == "kubeadm" || h.Installer == "sealos" {
			if err := d.examineKubeadm(ctx, req.Host.Other(name), h); err != nil {
				d.cannotExamine(name, false, err)
			}
		}
	}
	d.judgeEndpoint()
	return nil
}

// administrator is the host to ask the API from, if there is one. A worker may have a copy of the kubeconfig, and comes
// second.
func (d *Doctor) administrator() (best string) {
	for _, name := range slices.Sorted(maps.Keys(d.hosts)) {
		if h := d.hosts[name]; h.AdminKubeconfig != "" && h.APIServer != nil {
			return name
		} else if h.AdminKubeconfig != "" {
			best = cmp.Or(best, name)
		}
	}
	return best
}

func (d *Doctor) examined(host, what string) {
	d.Examined = append(d.Examined, diagnosis.Examined{Host: host, What: what})
}

func (d *Doctor) cannotExamine(host string, warning bool, err error) {
	d.Findings = append(d.Findings, diagnosis.Finding{
		Kind: "unexamined", Warning: warning, Host: host, Evidence: err.Error(),
		Cause: "What is wrong with Kubernetes there is not known. Fix that, and look again.",
		Cure:  "migrate doctor -i " + d.Inventory,
	})
}

func (d *Doctor) examine(ctx context.Context, host kind.Reader) error {
	var h Host
	var own system.Addresses
	if err := h.Read(ctx, kind.Request{Host: host}); err != nil || h.Installer == "" {
		return err
	}
	if err := own.Read(ctx, kind.Request{Host: host}); err != nil {
		return err
	}
	d.hosts[host.Name()] = h
	for _, path := range slices.Sorted(maps.Keys(h.Kubeconfigs)) {
		// Someone's own kubeconfig may be for another cluster.
		if server, err := url.Parse(h.Kubeconfigs[path]); err == nil && strings.HasPrefix(path, "/etc/kubernetes/") {
			local := slices.Contains(append(own.IPs, "127.0.0.1", "::1", "localhost"), server.Hostname())
			d.uses = append(d.uses, use{
				host.Name(), path, server, local && (h.APIServer == nil || server.Port() == h.APIServer.Port),
			})
		}
	}
	return nil
}

func (d *Doctor) askCluster(ctx context.Context, host kind.Reader, h Host) error {
	access := Access{Kubeconfig: h.AdminKubeconfig}
	a, err := access.connect(ctx, host)
	if err != nil {
		return err
	}
	nodes, err := list[node](ctx, a, "/api/v1/nodes", "")
	if err != nil && h.APIServer != nil { // the endpoint may be just what is wrong
		access.Server = "https://" + net.JoinHostPort(h.APIServer.AdvertiseAddress, h.APIServer.Port)
		a, err = access.connect(ctx, host)
		if err == nil {
			nodes, err = list[node](ctx, a, "/api/v1/nodes", "")
		}
	}
	if err != nil {
		return err
	}
	d.judgeNodes(nodes)
	for _, at := range [][3]string{
		{"kube-system", "kubeadm-config", "ClusterConfiguration"},
		{"kube-public", "cluster-info", "kubeconfig"},
		{"kube-system", "kube-proxy", "kubeconfig.conf"},
	} {
		found, err := get[configMap](ctx, a, fmt.Sprintf("/api/v1/namespaces/%s/configmaps/%s", at[0], at[1]))
		if err != nil && !apierrors.IsNotFound(err) {
			return err
		}
		text := []byte(found.Data[at[2]])
		named := serverOf(text)
		if endpoint, _, _ := edit.ReadYAML(text, "controlPlaneEndpoint"); endpoint != "" && h.APIServer != nil {
			if _, _, err := net.SplitHostPort(endpoint); err != nil {
				endpoint = net.JoinHostPort(endpoint, h.APIServer.Port)
			}
			d.endpoint = endpoint
			named = "https://" + endpoint
		}
		if server, err := url.Parse(named); err == nil && named != "" {
			local := slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, server.Hostname())
			d.uses = append(d.uses, use{host.Name(), "the ConfigMap " + at[1], server, local})
		}
	}
	return nil
}

func (d *Doctor) judgeNodes(nodes []node) {
	for _, n := range nodes {
		if len(n.internalIPs()) > 0 {
			continue
		}
		f := diagnosis.Finding{
			Kind:     "no-internal-ip",
			Host:     n.Metadata.Name,
			Evidence: fmt.Sprintf("The Node has only the addresses %v.", n.Status.Addresses),
			Cause: "metrics-server and monitoring dial a node's InternalIP. " +
				"Its kubelet or its cloud's controller reports none.",
			Cure: "migrate apply node-internal-ip -i " + d.Inventory + " --var private_cidr=NETWORK",
		}
		if strings.HasPrefix(n.Spec.ProviderID, "hcloud://") {
			f.Cause += " Hetzner's does so only with HCLOUD_NETWORK set, and the server attached to that network."
			f.Cure += " --var hcloud_network=NAME"
		}
		d.Findings = append(d.Findings, f)
	}
}

// judgeCertificate asks each server itself, because a balancer hides the one that was left out.
func (d *Doctor) judgeCertificate(ctx context.Context, host kind.Reader, server *APIServer) {
	chain, err := dial.Served(ctx, host, net.JoinHostPort(cmp.Or(server.BindAddress, "127.0.0.1"), server.Port), nil)
	if err != nil {
		d.cannotExamine(host.Name(), true, err)
		return
	}
	d.examined(host.Name(), "the names in the API server's certificate")
	var missing, users []string
	for _, u := range d.uses {
		name := u.server.Hostname()
		anothers := slices.ContainsFunc(slices.Collect(maps.Values(d.hosts)), func(h Host) bool {
			return h.APIServer != nil && h.APIServer != server &&
				u.server.Host == net.JoinHostPort(h.APIServer.AdvertiseAddress, h.APIServer.Port)
		})
		if !anothers && (!u.own || u.host == host.Name()) && chain[0].VerifyHostname(name) != nil &&
			!slices.Contains(missing, name) {
			missing = append(missing, name)
			users = append(users, fmt.Sprintf("%s on %s uses %s", u.place, u.host, name))
		}
	}
	if names, _ := json.Marshal(missing); len(missing) > 0 {
		d.Findings = append(d.Findings, diagnosis.Finding{
			Kind: "missing-api-name",
			Host: host.Name(),
			Evidence: fmt.Sprintf("The API server's certificate has only %s, and %s.",
				strings.Join(pki.SANs(chain[0]), ", "), strings.Join(users, ", and ")),
			Cause: "A client that comes to this server by that name refuses it. " +
				"Behind a balancer that happens only now and then.",
			Cure: "migrate apply add-tls-san -i " + d.Inventory + " --var " + shell.Word("names="+string(names)),
		})
	}
}

func (d *Doctor) judgeEndpoint() {
	for _, u := range d.uses {
		if d.endpoint != "" && !u.own && !strings.EqualFold(u.server.Host, d.endpoint) {
			d.Findings = append(d.Findings, diagnosis.Finding{
				Kind: "leftover-endpoint",
				Host: u.host,
				Evidence: fmt.Sprintf("%s names %s, and the cluster's endpoint is %s.", u.place, u.server.Host,
					d.endpoint),
				Cause: "kubeadm copies the endpoint to several places, and changes none of them later. " +
					"Whatever reads this one fails once that address is gone.",
				Cure: fmt.Sprintf("migrate apply control-plane-endpoint -i %s --var %s --var %s", d.Inventory,
					shell.Word("endpoint="+d.endpoint), shell.Word("old_endpoint="+u.server.Host)),
			})
		}
	}
}
