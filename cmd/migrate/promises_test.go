package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// desk is an operator's folder, for playbooks that run on the controller alone.
type desk struct {
	*testing.T
	dir string
}

func newDesk(t *testing.T, playbook string) desk {
	t.Helper()
	d := desk{t, t.TempDir()}
	d.write("inventory.hcl", "host \"unused\" {\n  address = \"127.0.0.1\"\n}\n")
	d.write("p.hcl", playbook)
	return d
}

func (d desk) check(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) write(name, content string) {
	d.Helper()
	d.check(os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o600))
}

// migrate runs a command on p.hcl, which must end with a code and say a phrase.
func (d desk) migrate(code int, phrase, command string, flags ...string) {
	d.Helper()
	cmd := exec.CommandContext(d.Context(), "migrate",
		append([]string{command, "p.hcl", "-i", "inventory.hcl"}, flags...)...)
	cmd.Dir = d.dir
	cmd.Env = append(os.Environ(), "HOME="+d.dir, "MIGRATE_HOST_DIR="+filepath.Join(d.dir, "host"))
	output, err := cmd.CombinedOutput()
	got, err := exitCode(err)
	d.check(err)
	if got != code || !strings.Contains(strings.Join(strings.Fields(string(output)), " "), phrase) {
		d.Fatalf("want exit code %d and %q, got %d:\n%s", code, phrase, got, output)
	}
}

// certify writes ca.key, ca.crt, and app.crt with a term of ten days.
func (d desk) certify(caEnd, end time.Time) {
	d.Helper()
	save := func(name, label string, der []byte, err error) {
		d.check(err)
		d.write(name, string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: der})))
	}
	public, key, err := ed25519.GenerateKey(rand.Reader)
	d.check(err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	save("ca.key", "PRIVATE KEY", der, err)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "ca"}, NotBefore: caEnd.AddDate(-20, 0, 0), NotAfter: caEnd,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err = x509.CreateCertificate(rand.Reader, ca, ca, public, key)
	save("ca.crt", "CERTIFICATE", der, err)
	leaf := &x509.Certificate{Subject: pkix.Name{CommonName: "app"}, NotBefore: end.AddDate(0, 0, -10), NotAfter: end}
	der, err = x509.CreateCertificate(rand.Reader, leaf, ca, public, key)
	save("app.crt", "CERTIFICATE", der, err)
}

func (d desk) certificateEnd() time.Time {
	d.Helper()
	text, err := os.ReadFile(filepath.Join(d.dir, "app.crt"))
	d.check(err)
	block, _ := pem.Decode(text)
	leaf, err := x509.ParseCertificate(block.Bytes)
	d.check(err)
	return leaf.NotAfter
}

func TestRenewalEndsWithTheCA(t *testing.T) {
	t.Parallel()
	d := newDesk(t, `
step "certificate" "app" {
  via          = "local"
  path         = "app.crt"
  ca_cert      = "ca.crt"
  ca_key       = "ca.key"
  renew_within = "720h"
}`)
	in := func(days int) time.Time { return time.Now().UTC().Truncate(time.Second).AddDate(0, 0, days) }
	for _, caEnd := range []time.Time{in(20), in(100)} {
		d.certify(caEnd, in(9))
		d.migrate(0, caEnd.Format(time.DateOnly)+", when its CA ends", "apply", "--yes")
		if end := d.certificateEnd(); !end.Equal(caEnd) {
			t.Errorf("the certificate ends at %v, and its CA at %v", end, caEnd)
		}
		d.migrate(0, "No changes", "plan", "--detailed-exitcode")
	}

	d.certify(in(3650), in(9))
	d.migrate(0, "had a term of 10 days, and would soon be due again. The new one has 395, until", "apply", "--yes")

	d.certify(in(-1), in(-1))
	d.migrate(1, "its CA ended on", "plan")
}

// fakeCluster serves one DaemonSet and one ConfigMap, and denies the right that is named, as "VERB RESOURCE.GROUP
// NAMESPACE".
func fakeCluster(denied *atomic.Value) http.Handler {
	mux := http.NewServeMux()
	for path, body := range map[string]string{
		"/api/v1":       `{"resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true}]}`,
		"/apis/apps/v1": `{"resources": [{"name": "daemonsets", "kind": "DaemonSet", "namespaced": true}]}`,

		"/api/v1/namespaces/shop/configmaps/web":       `{"kind": "ConfigMap", "data": {"config": "port: 1\n"}}`,
		"/apis/apps/v1/namespaces/shop/daemonsets/web": `{"kind": "DaemonSet", "spec": {}}`,
	} {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprint(w, body) })
	}
	mux.HandleFunc("POST /apis/authorization.k8s.io/v1/selfsubjectaccessreviews", func(w http.ResponseWriter,
		r *http.Request) {
		var review struct {
			Spec struct{ ResourceAttributes map[string]string }
		}
		if err := json.NewDecoder(r.Body).Decode(&review); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		asked := review.Spec.ResourceAttributes
		right := asked["verb"] + " " + asked["resource"] + "." + asked["group"] + " " + asked["namespace"]
		_, _ = fmt.Fprintf(w, `{"status": {"allowed": %t}}`, right != denied.Load())
	})
	return mux
}

func TestPlanProvesKubernetesRights(t *testing.T) {
	t.Parallel()
	var denied atomic.Value
	server := httptest.NewServer(fakeCluster(&denied))
	defer server.Close()
	d := newDesk(t, `
variable "port" {
  default = 2
}
check "kube_allowed" "later" {
  via        = "local"
  kubeconfig = "kubeconfig"
  verb       = "list"
  resource   = "deployments.apps"
}
step "kube_configmap" "port" {
  via        = "local"
  kubeconfig = "kubeconfig"
  namespace  = "shop"
  name       = "web"
  key        = "config"
  set        = { port = tonumber(var.port) }
}
step "kube_restart" "web" {
  via        = "local"
  kubeconfig = "kubeconfig"
  kind       = "DaemonSet"
  namespace  = "shop"
  name       = "web"
  restart_on = [step.port]
}`)
	d.write("kubeconfig", `{"current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c"}}],
		"clusters": [{"name": "c", "cluster": {"server": "`+server.URL+`"}}]}`)

	d.migrate(2, "restart the DaemonSet shop/web", "plan", "--detailed-exitcode")
	denied.Store("list deployments.apps ")
	d.migrate(1, "may not list deployments", "plan")
	denied.Store("update configmaps. shop")
	d.migrate(1, "may not update configmaps shop/web", "plan")
	denied.Store("update daemonsets.apps shop")
	d.migrate(1, "may not update daemonsets shop/web", "plan")
	// With nothing to do, it needs no right to do it.
	d.migrate(0, "No changes", "plan", "--var", "port=1")
}
