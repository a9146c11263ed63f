package kube

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"path"

	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Access is the argument of the kinds that use the API. They dial from the block's host, as its own kubectl would.
type Access struct {
	Kubeconfig string `arg:"kubeconfig" doc:"Path of the kubeconfig on the host where the block runs. By default, /etc/kubernetes/admin.conf."`
	Server     string `arg:"server" doc:"API server URL to use instead of the one in the kubeconfig."`
}

const adminKubeconfig = "/etc/kubernetes/admin.conf"

func (a Access) connect(ctx context.Context, host kind.Reader) (api, error) {
	name := cmp.Or(a.Kubeconfig, adminKubeconfig)
	config, err := readConfig(ctx, host, name, a.Server)
	if err != nil {
		return api{}, fmt.Errorf("cannot use %s: %w", name, err)
	}
	config.WarningHandler = rest.NoWarnings{}
	config.QPS = -1
	tlsConfig, err := rest.TLSConfigFor(config)
	if err != nil {
		return api{}, fmt.Errorf("cannot use %s: %w", name, err)
	}
	transport, err := rest.HTTPWrappersForConfig(config, &http.Transport{
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			return dial.TCP(ctx, host, address)
		},
		TLSClientConfig: tlsConfig, DisableKeepAlives: true,
	})
	if err != nil {
		return api{}, err
	}
	client, err := rest.UnversionedRESTClientForConfigAndClient(dynamic.ConfigFor(config),
		&http.Client{Transport: transport, Timeout: 3 * dial.Timeout})
	return api{client}, err
}

// readNow is blind to the edits of a plan, which must not send it to a server that is yet to be made ready.
func readNow(ctx context.Context, host kind.Reader, name string) ([]byte, error) {
	text, err := host.Query(ctx, kind.Command{Script: `cat -- "$FILE"`, Env: map[string]string{"FILE": name}})
	return []byte(text), err
}

// readConfig reads the files that a kubeconfig names from its own host. Left to client-go, they would be read here.
func readConfig(ctx context.Context, host kind.Reader, name, server string) (*rest.Config, error) {
	text, err := readNow(ctx, host, name)
	if err != nil {
		return nil, err
	}
	config, err := clientcmd.Load(text)
	if err != nil {
		return nil, errors.New("it is not a kubeconfig") // the parser's error may quote a key
	}
	if err := clientcmdapi.MinifyConfig(config); err != nil {
		return nil, err
	}
	var errs []error
	inline := func(from *string, to *[]byte) {
		if *from == "" {
			return
		}
		if !path.IsAbs(*from) {
			*from = path.Join(path.Dir(name), *from)
		}
		content, err := readNow(ctx, host, *from)
		*from = ""
		*to = content
		errs = append(errs, err)
	}
	for _, cluster := range config.Clusters {
		inline(&cluster.CertificateAuthority, &cluster.CertificateAuthorityData)
		if server != "" {
			cluster.Server = server
			cluster.TLSServerName = ""
		}
	}
	for _, user := range config.AuthInfos {
		token := []byte(user.Token)
		inline(&user.ClientCertificate, &user.ClientCertificateData)
		inline(&user.ClientKey, &user.ClientKeyData)
		inline(&user.TokenFile, &token)
		user.Token = string(bytes.TrimSpace(token))
		if (user.Exec != nil || user.AuthProvider != nil) && host.Name() != "local" {
			errs = append(errs, errors.New(`it logs in through a program, which would run on the controller. `+
				`Use one with a certificate or a token, or a local one with via = "local"`))
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return clientcmd.NewDefaultClientConfig(*config, nil).ClientConfig()
}
