// Package conda installs the programs that Debian lacks, from conda-forge.
package conda

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/migrate/migrate/lab/internal/flock"
)

const cache = "/var/cache/migrate-lab"

// Kubernetes returns a folder whose bin has kubeadm, kubectl, the kubelet and the control plane.
func Kubernetes() (string, error) {
	return install("kubernetes-server=1.34.3", "kubernetes-node=1.34.3", "kubernetes-client=1.34.3")
}

// AWS returns a folder whose bin has moto_server and tofu, and whose plugins has the AWS provider.
func AWS() (string, error) {
	return install("moto=5.1.22", "flask", "flask-cors", "opentofu=1.11.5", "terraform-provider-aws=6.46.0")
}

// Etcd returns the program of a release that is too old to build.
func Etcd(release string) (string, error) {
	dir, err := install("etcd=" + release)
	return dir + "/bin/etcd", err
}

// Compose returns the program docker-compose.
func Compose() (string, error) {
	dir, err := install("docker-compose=2.29.7")
	return dir + "/bin/docker-compose", err
}

func install(packages ...string) (string, error) {
	sum := sha256.Sum256(fmt.Append(nil, packages))
	dir := filepath.Join(cache, fmt.Sprintf("conda-%x", sum[:6]))
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	lock, err := flock.Wait(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Release()
	if _, err := os.Stat(dir + "/complete"); err == nil {
		return dir, nil
	}
	if _, err := exec.LookPath("micromamba"); err != nil {
		return "", fmt.Errorf("these tests install %s from conda-forge, so put micromamba on the PATH", packages[0])
	}
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	create := append([]string{"create", "--yes", "--quiet", "--prefix", dir, "--channel", "conda-forge"}, packages...)
	if output, err := exec.Command("micromamba", create...).CombinedOutput(); err != nil {
		return "", errors.Join(err, errors.New(string(output)))
	}
	return dir, os.WriteFile(dir+"/complete", nil, 0o644)
}
