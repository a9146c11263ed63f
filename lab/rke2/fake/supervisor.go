package main

import (
	"context"
	"crypto"
	"crypto/tls"
	"crypto/x509/pkix"
	"errors"
	"fmt"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"sync/atomic"

	"github.com/rancher/dynamiclistener"
	"github.com/rancher/dynamiclistener/storage/file"
	secrets "github.com/rancher/dynamiclistener/storage/kubernetes"
	"github.com/rancher/dynamiclistener/storage/memory"
	"github.com/rancher/wrangler/pkg/generated/controllers/core"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// supervisor is the port that nodes join through. In K3s it also leads to the API server.
type supervisor struct {
	node
	port  string
	admin *rest.Config
	api   *kubernetes.Clientset
	core  atomic.Pointer[core.Factory] // nil until the API server is up
}

func (s *supervisor) listen() error {
	ca, err := load(s.path("server/tls/server-ca"))
	if err != nil {
		return err
	}
	tcp, err := net.Listen("tcp", ":"+s.port)
	if err != nil {
		return err
	}
	logName := func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if hello.ServerName != "" {
			log.Print("SNI ", hello.ServerName)
		}
		return nil, nil
	}
	storage := secrets.New(context.Background(), s.core.Load, "kube-system", s.program+"-serving",
		memory.NewBacked(file.New(s.path("server/tls/dynamic-cert.json"))))
	listener, learn, err := dynamiclistener.NewListener(tcp, storage, ca.Leaf, ca.PrivateKey.(crypto.Signer),
		dynamiclistener.Config{
			CN:        s.program,
			SANs:      s.names(),
			TLSConfig: &tls.Config{ClientAuth: tls.RequestClientCert, GetConfigForClient: logName},
			// as tls-san-security does, it lets only configured names in
			FilterCN: func(...string) []string { return nil },
		})
	if err != nil {
		return err
	}
	routes, err := s.routes()
	if err != nil {
		return err
	}
	go func() {
		log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			learn.ServeHTTP(w, r)
			routes.ServeHTTP(w, r)
		})))
	}()
	return nil
}

func (s *supervisor) routes() (http.Handler, error) {
	routes := http.NewServeMux()
	routes.HandleFunc("/ping", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, "pong") })
	routes.HandleFunc("/cacerts", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFile(w, r, s.path("server/tls/server-ca.crt"))
	})
	routes.HandleFunc("/join/{node}", func(w http.ResponseWriter, r *http.Request) {
		certificate, _, err := s.issue("client-ca", pkix.Name{CommonName: "system:node:" + r.PathValue("node")}, nil)
		if err = errors.Join(err, heartbeat(s.api, r.PathValue("node"), r.FormValue("address"),
			r.FormValue("external"))); err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Server-Address", net.JoinHostPort(s.flags.last("node-ip"), s.port))
		_, _ = w.Write(certificate)
	})
	if s.program != "k3s" {
		return routes, nil
	}

	clients, caErr := load(s.path("server/tls/client-ca"))
	target, urlErr := url.Parse(s.admin.Host)
	transport, err := rest.TransportFor(s.admin)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = transport
	routes.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		if chain := r.TLS.PeerCertificates; len(chain) == 0 || chain[0].CheckSignatureFrom(clients.Leaf) != nil {
			http.Error(w, "Unauthorized", http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, r)
	})
	return routes, errors.Join(caErr, urlErr, err)
}
