package loopback

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/internal/fake"
)

func (h *host) programs() map[string]func(args []string) fake.Result {
	return map[string]func([]string) fake.Result{
		"systemctl":  h.systemctl,
		"journalctl": h.journalctl,
		"ip":         h.ip,
		"lab-drop":   h.drop,
		"docker": func([]string) fake.Result {
			return fake.Failure(errors.New("the machine's own Docker is not this host's"))
		},
	}
}

func (s *backend) fakes() string { return filepath.Join(s.dir, ".fakes") }

func (s *backend) linkFakes(program string) error {
	// Were the links to dangle, the shell would go on to the machine's real systemctl.
	if _, err := os.Stat(program); err != nil {
		return fmt.Errorf("loopback hosts need lab-fake: %w", err)
	}
	if err := os.RemoveAll(s.fakes()); err != nil {
		return err
	}
	if err := os.MkdirAll(s.fakes(), 0o755); err != nil {
		return err
	}
	for name := range new(host).programs() {
		if err := os.Symlink(program, filepath.Join(s.fakes(), name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *backend) answer(request fake.Request) fake.Result {
	if h := s.hosts[request.Host]; h != nil {
		if program := h.programs()[request.Program]; program != nil {
			return program(request.Args)
		}
	}
	return fake.Failure(fmt.Errorf("host %q has no fake for %q", request.Host, request.Program))
}

func (h *host) systemctl(args []string) fake.Result  { return h.systemd.Systemctl(args) }
func (h *host) journalctl(args []string) fake.Result { return h.systemd.Journalctl(args) }

func (h *host) drop([]string) fake.Result {
	h.sshd.Drop()
	return fake.Result{}
}

var listAddresses = regexp.MustCompile(`^-o(neline)? a(ddr(ess)?)?( show)?$`)

func (h *host) ip(args []string) fake.Result {
	if !listAddresses.MatchString(strings.Join(args, " ")) {
		return fake.Failure(fmt.Errorf(`the lab's ip knows only "-o addr show", not %q`, args))
	}
	line := func(index int, device string, address netip.Addr) string {
		return fmt.Sprintf("%d: %s    inet %s/24 scope global %[2]s\\       valid_lft forever preferred_lft forever\n",
			index, device, address)
	}
	return fake.Result{Stdout: line(2, lab.PublicInterface, h.Public) + line(3, lab.PrivateInterface, h.Private)}
}
