// Package binaries builds the programs that tests run, from the checkout that holds the working directory.
package binaries

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab/internal/flock"
)

// Lab builds a program of lab/cmd and returns its path.
func Lab(name string) (string, error) { return build(".", "./cmd/"+name, name) }

// Etcd builds a release series of etcd other than the lab's own. Each has its own list of modules.
func Etcd(series string) (string, error) {
	return build(".", "./cmd/etcd", "etcd-"+series, "-modfile=cmd/etcd/"+series+".mod")
}

// Migrate builds the product, in its own module, and returns its path.
func Migrate() (string, error) { return build("..", "./cmd/migrate", "migrate") }

// Fake builds the one for RKE2, K3s and RKE's kubelet. Two of its old dependencies register the same protobuf file.
func Fake() (string, error) {
	return Module("rke2/fake", "-ldflags=-X google.golang.org/protobuf/reflect/protoregistry.conflictPolicy=ignore")
}

// Module builds the program that is a module of its own in a folder of the lab.
func Module(dir string, flags ...string) (string, error) {
	return build(dir, ".", strings.ReplaceAll(dir, "/", "-"), flags...)
}

// build keeps its results in lab/.bin, since go does not link again what is up to date.
// They are static, so that they run on any host.
func build(module, pkg, name string, flags ...string) (string, error) {
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("go env GOMOD: %w", err)
	}
	lab := filepath.Dir(strings.TrimSpace(string(goMod)))
	path := filepath.Join(lab, ".bin", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock, err := flock.Wait(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Release()

	cmd := exec.Command("go", slices.Concat([]string{"build", "-buildvcs=false", "-o", path}, flags, []string{pkg})...)
	cmd.Dir = filepath.Join(lab, module)
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", name, err, output)
	}
	return path, nil
}
