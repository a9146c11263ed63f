package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

const labModule = "../../lab"

// The programs are kept between runs, because go does not link again what is up to date.
var (
	buildLab  = sync.OnceValue(func() error { return build("./cmd/lab", "./cmd/lab-fake") })
	buildEtcd = sync.OnceValue(func() error { return build("./cmd/etcd") })
)

func build(packages ...string) error {
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", ".bin/"}, packages...)...)
	cmd.Dir = labModule
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("building %v: %w\n%s", packages, err, output)
	}
	return nil
}

// A testCluster is a folder that holds an inventory, and a folder for each of its loopback hosts.
type testCluster struct {
	dir   string
	names []string
	facts map[string]string // what the lab printed, such as N1_PUBLIC
	close func() error
}

func startCluster(dir string, flags ...string) (*testCluster, error) {
	err := buildLab()
	if err == nil && slices.Contains(flags, "--etcd") {
		err = buildEtcd()
	}
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.Command(filepath.Join(labModule, ".bin", "lab"), append([]string{"serve", "--dir", dir}, flags...)...)
	cmd.Stderr = &stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, err
	}
	s := &testCluster{
		dir:   dir,
		facts: map[string]string{},
		close: func() error { return errors.Join(stdin.Close(), cmd.Wait()) },
	}
	if !s.learn(stdout) {
		err := s.close()
		return nil, errors.Join(err, fmt.Errorf("the lab did not start: %s", &stderr))
	}
	return s, nil
}

// learn reads the lab's description of itself, and reports whether it is ready.
func (s *testCluster) learn(description io.Reader) bool {
	for lines := bufio.NewScanner(description); lines.Scan(); {
		name, value, _ := strings.Cut(lines.Text(), "=")
		if name == "ready" {
			return true
		}
		s.facts[name] = value
		if host, ok := strings.CutSuffix(name, "_ROOT"); ok {
			s.names = append(s.names, strings.ToLower(host))
		}
	}
	return false
}

func (s *testCluster) fact(host, name string) string { return s.facts[strings.ToUpper(host)+"_"+name] }

func (s *testCluster) path(host, name string) string { return filepath.Join(s.dir, host, name) }

func (s *testCluster) write(host, name, content string, mode fs.FileMode) error {
	path := s.path(host, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode))
}

// furnish copies the files of a folder, if there is one, to every host.
func (s *testCluster) furnish(folder string) error {
	if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	var errs []error
	for _, host := range s.names {
		errs = append(errs, os.CopyFS(s.path(host, ""), os.DirFS(folder)))
	}
	return errors.Join(errs...)
}

// run runs a script on a host, over a connection of its own.
func (s *testCluster) run(host, script string) (string, error) {
	key, err := os.ReadFile(filepath.Join(s.dir, "id_ed25519"))
	if err != nil {
		return "", err
	}
	signer, keyErr := ssh.ParsePrivateKey(key)
	known, knownErr := knownhosts.New(filepath.Join(s.dir, "known_hosts"))
	if err := errors.Join(keyErr, knownErr); err != nil {
		return "", err
	}
	client, err := ssh.Dial("tcp", s.fact(host, "SSH"), &ssh.ClientConfig{
		User:            "ops",
		Auth:            []ssh.AuthMethod{ssh.PublicKeys(signer)},
		HostKeyCallback: known,
	})
	if err != nil {
		return "", err
	}
	defer func() { _ = client.Close() }()
	session, err := client.NewSession()
	if err != nil {
		return "", err
	}
	output, err := session.CombinedOutput(script)
	if err != nil {
		err = fmt.Errorf("%s on %s: %w: %s", script, host, err, output)
	}
	return string(output), err
}

// locked lists the hosts that a run holds.
func (s *testCluster) locked() []string {
	return slices.DeleteFunc(slices.Clone(s.names), func(host string) bool {
		_, err := os.Stat(s.path(host, "var/lib/migrate/lock"))
		return err != nil
	})
}
