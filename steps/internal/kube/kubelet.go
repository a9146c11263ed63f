package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/pki"
)

// KubeletSetup is a kubelet under systemd, as it runs.
type KubeletSetup struct {
	Name       string `json:"name"` // of its Node
	Kubeconfig string `json:"kubeconfig"`
	NodeIP     string `json:"node_ip"` // the flag's value
	// Where to set that flag: a key for the env step or, if the file is one of systemd's, for the unit step.
	// The file is empty if the flag's value is in none.
	FlagFile   string `json:"flag_file"`
	FlagKey    string `json:"flag_key"`
	FlagInUnit bool   `json:"flag_in_unit"`
	// At most one of these is set. With neither, it signs its own serving certificate, which nobody can verify.
	GivenCert     string `json:"given_cert"`
	RequestedCert string `json:"requested_cert"`
}

const nodeIPFlag = "--node-ip"

func (h *Host) readKubelet(ctx context.Context, host kind.Reader) error {
	kubelet := daemon.Named("kubelet")
	output, err := daemon.WithProcess(ctx, host, kubelet, `cat "/proc/$pid/cmdline"`)
	if errors.Is(err, daemon.ErrNotRunning) {
		return nil
	} else if err != nil {
		return err
	}
	flag := func(name string) string {
		value, _ := edit.Flag(strings.Split(output, "\x00"), name)
		return value
	}
	k := &KubeletSetup{
		Kubeconfig: cmp.Or(flag("--kubeconfig"), "/etc/kubernetes/kubelet.conf"),
		NodeIP:     flag(nodeIPFlag),
	}
	h.Kubelet = k
	config, err := readConfig(ctx, host, k.Kubeconfig, "")
	if err != nil {
		return err
	}
	h.Kubeconfigs[k.Kubeconfig] = strings.TrimSuffix(config.Host, "/")
	return errors.Join(k.readName(config.CertData), k.findFlag(ctx, host, kubelet), k.readServing(ctx, host, flag))
}

// readName takes it from the certificate, since that is what the API goes by.
func (k *KubeletSetup) readName(certificate []byte) error {
	chain, err := pki.Certificates(certificate)
	if err != nil {
		return fmt.Errorf("cannot tell the Node's name from %s: %w", k.Kubeconfig, err)
	}
	k.Name = strings.TrimPrefix(chain[0].Subject.CommonName, "system:node:")
	return nil
}

// findFlag takes the last variable that has the flag, and otherwise kubeadm's own.
func (k *KubeletSetup) findFlag(ctx context.Context, host kind.Reader, kubelet daemon.Daemon) error {
	defined, err := kubelet.Define(ctx, host)
	if err != nil {
		return err
	}
	if k.NodeIP == "" {
		k.FlagFile = "/var/lib/kubelet/kubeadm-flags.env"
		k.FlagKey = "KUBELET_KUBEADM_ARGS"
	}
	for i, name := range slices.Concat(defined.UnitFiles, defined.EnvironmentFiles) {
		file, err := host.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		inUnit, words := i < len(defined.UnitFiles), map[string][]string{}
		var variables map[string]string
		var prefix string
		if inUnit {
			var service edit.Service
			service, err = edit.ReadUnit(file.Content)
			variables = service.Environment
			prefix = "Environment."
			words["ExecStart"] = service.ExecStart
		} else {
			variables, err = edit.ReadEnv(file.Content, edit.Systemd)
		}
		if err != nil {
			return fmt.Errorf("cannot read %s: %w", name, err)
		}
		for variable, value := range variables {
			words[prefix+variable] = edit.Words(value)
		}
		for _, key := range slices.Sorted(maps.Keys(words)) {
			if value, has := edit.Flag(words[key], nodeIPFlag); has && (value == k.NodeIP || k.NodeIP == "") {
				k.FlagFile = name
				k.FlagKey = key
				k.FlagInUnit = inUnit
			}
		}
	}
	k.FlagKey += fmt.Sprintf("[%q]", nodeIPFlag)
	return nil
}

func (k *KubeletSetup) readServing(ctx context.Context, host kind.Reader, flag func(string) string) error {
	config, err := host.ReadFile(ctx, cmp.Or(flag("--config"), "/var/lib/kubelet/config.yaml"))
	if err != nil {
		return err
	}
	given, _, _ := edit.ReadYAML(config.Content, "tlsCertFile") // the kubelet has read it
	requests, _, _ := edit.ReadYAML(config.Content, "serverTLSBootstrap")
	given = cmp.Or(flag("--tls-cert-file"), given)
	if given != "" {
		file, err := host.ReadFile(ctx, given)
		if !selfSigned(file.Content) {
			k.GivenCert = given
		}
		return err
	}
	if cmp.Or(flag("--rotate-server-certificates"), requests) != "true" {
		return nil
	}
	// If no request has ever been approved, nothing depends on it.
	current := path.Join(cmp.Or(flag("--cert-dir"), "/var/lib/kubelet/pki"), "kubelet-server-current.pem")
	k.RequestedCert, err = host.Query(ctx, kind.Command{
		Script: `[ ! -e "$FILE" ] || printf %s "$FILE"`,
		Env:    map[string]string{"FILE": current},
	})
	return err
}

// selfSigned also knows the kubelet's own work, which comes with a throwaway CA named HOST-ca@TIME.
func selfSigned(certificate []byte) bool {
	chain, err := pki.Certificates(certificate)
	return err == nil &&
		(bytes.Equal(chain[0].RawIssuer, chain[0].RawSubject) || strings.Contains(chain[0].Issuer.CommonName, "-ca@"))
}
