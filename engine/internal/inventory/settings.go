package inventory

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

var (
	hostName = regexp.MustCompile(`^([\pL\pN_]|::)[\pL\pM\pN_.:-]*$`)
	address  = regexp.MustCompile(`^[\pL\pN_:][\pL\pM\pN_.:%-]*$`)
	// secretInArgs finds the usual ways to hand a proxy command its password. One that a shell would look up is fine.
	secretInArgs = regexp.MustCompile(`(\bsshpass\s+-p\s*|\b\w*(PASS|PASSWORD|SECRET|TOKEN|ACCESS_KEY)=|` +
		`--([\w-]+-)?(password|secret|token|proxy-auth)[= ]\s*)["']?[^\s$"'-]|://[^/\s:@]*:[^/\s@$]+@`)
)

const argsAreStored = "holds a password or a token, and SSH arguments are stored with a run. " +
	"Use ProxyJump, or move the command to your ssh_config."

func checkName(name string, at hcl.Range) hcl.Diagnostics {
	if name == "local" || !hostName.MatchString(name) {
		return hcltext.Error(at, "Invalid host name", `A host's name holds letters, digits, dots, colons, `+
			`hyphens and underscores. "local" is taken: it means the controller.`)
	}
	return nil
}

// bareAddress drops brackets, and reports whether what is left is a name or an IP address, and no more.
func bareAddress(text string) (string, bool) {
	text = strings.TrimSuffix(strings.TrimPrefix(text, "["), "]")
	return text, address.MatchString(text) && strings.Count(text, ":") != 1
}

func parsePort(text string, at hcl.Range) (int, hcl.Diagnostics) {
	port, err := strconv.Atoi(text)
	if err != nil || port < 1 || port > 65535 {
		return 0, hcltext.Error(at, "Invalid port", "A port is a number from 1 to 65535.")
	}
	return port, nil
}

// paths makes paths absolute, so that a run can be resumed from any folder.
type paths struct {
	dir, home string
}

func (p paths) absolute(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(p.home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(p.dir, path)
}

// fileOption finds an option of ssh whose value is one plain relative path.
var fileOption = regexp.MustCompile(`(?i)^((?:-o)?(?:IdentityFile|CertificateFile|(?:User|Global)KnownHostsFile)[= ` +
	`]+)([^/~%$\s"'=][^%$\s"']*)$`)

// inArgs makes the files in ssh's arguments absolute.
func (p paths) inArgs(args []string) []string {
	args = slices.Clone(args)
	for i, arg := range args {
		switch option := fileOption.FindStringSubmatch(arg); {
		case arg == "none" || arg == "-Fnone":
		case option != nil && option[2] != "none":
			args[i] = option[1] + strconv.Quote(strings.ReplaceAll(p.absolute(option[2]), "%", "%%"))
		case i > 0 && (args[i-1] == "-F" || args[i-1] == "-i"):
			args[i] = p.absolute(arg)
		case strings.HasPrefix(arg, "-F") || strings.HasPrefix(arg, "-i"):
			args[i] = arg[:2] + p.absolute(arg[2:])
		}
	}
	return args
}
