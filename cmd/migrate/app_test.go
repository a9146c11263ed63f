package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"
)

// serveApp is the service that the script tests migrate. It answers HTTP on $ADDRESS:$PORT, with TLS if the host has a
// certificate. Before it says that it is ready, it logs its port to run/starts, and whether the host is drained.
func serveApp() {
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("ADDRESS"), os.Getenv("PORT")))
	must(err)
	if pair, err := tls.LoadX509KeyPair("pki/app.crt", "pki/app.key"); err == nil {
		listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{pair}})
	}
	starts, err := os.OpenFile("run/starts", os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	must(err)
	line := "PORT=" + os.Getenv("PORT")
	if _, err := os.Stat("drained"); err == nil {
		line += " drained"
	}
	_, err = fmt.Fprintln(starts, line)
	must(err)

	systemd, err := net.Dial("unixgram", os.Getenv("NOTIFY_SOCKET"))
	must(err)
	_, err = systemd.Write([]byte("READY=1"))
	must(err)
	must(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			w.WriteHeader(http.StatusNotFound)
		}
		user, password, _ := r.BasicAuth()
		_, _ = fmt.Fprintf(w, "port %s greets %s as %s:%d\n", os.Getenv("PORT"), r.Host, user, len(password))
	})))
}

// startApp installs the unit app on every host, with PORT=8080 in etc/default/app, and starts it.
func (s *testCluster) startApp() error {
	program, err := exec.LookPath("app")
	errs := []error{err}
	for _, host := range s.names {
		unit := fmt.Sprintf("[Service]\nType=notify\nEnvironment=ADDRESS=%s\nEnvironmentFile=%s\nExecStart=%s\n",
			s.fact(host, "PUBLIC"), s.path(host, "etc/default/app"), program)
		errs = append(errs,
			s.write(host, "etc/systemd/system/app.service", unit, 0o644),
			s.write(host, "etc/default/app", "# The app's settings.\nPORT=8080\n", 0o644))
		_, err := s.run(host, "mkdir -p run && systemctl start app")
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// issueCertificates gives every host pki/ca.crt, and pki/app.crt and pki/app.key for its public address and the name
// old.test. Only n1 gets pki/ca.key.
func (s *testCluster) issueCertificates() error {
	var errs []error
	save := func(host, name, label string, der []byte, err error) {
		errs = append(errs, err,
			s.write(host, "pki/"+name, string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})), 0o600))
	}
	newKey := func(host, name string) ed25519.PrivateKey {
		key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
		der, err := x509.MarshalPKCS8PrivateKey(key)
		save(host, name, "PRIVATE KEY", der, err)
		return key
	}
	from, until := time.Now().Add(-time.Hour), time.Now().AddDate(1, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, NotBefore: from, NotAfter: until,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	caKey := newKey("n1", "ca.key")
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	for _, host := range s.names {
		der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
			Subject: pkix.Name{CommonName: host}, NotBefore: from, NotAfter: until,
			DNSNames: []string{"old.test"}, IPAddresses: []net.IP{net.ParseIP(s.fact(host, "PUBLIC"))},
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}, ca, newKey(host, "app.key").Public(), caKey)
		save(host, "app.crt", "CERTIFICATE", der, err)
		save(host, "ca.crt", "CERTIFICATE", caDER, caErr)
	}
	return errors.Join(errs...)
}
