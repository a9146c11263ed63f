package sshconn

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
)

// An expander replaces what "ssh -G" leaves unexpanded: see TOKENS in ssh_config(5).
type expander struct {
	*settings
	home, theirHome string // ours, and that of ssh
	err             error  // the first fault
}

var (
	percentToken = regexp.MustCompile(`%.?`)
	pathToken    = regexp.MustCompile(`%.?|\$\{[^}]*\}`)
	// plainWord is a name that a shell takes as it is, and no program as an option.
	plainWord = regexp.MustCompile(`^[\pL\pN_.:@%+][\pL\pN_.:@%+=,/-]*$`)
)

func (x *expander) fail(format string, subject string) {
	if x.err == nil {
		x.err = fmt.Errorf(format, subject)
	}
}

func (x *expander) token(token string) string {
	machine, _ := os.Hostname()
	switch token {
	case "%%":
		return "%"
	case "%C":
		return fmt.Sprintf("%x", sha1.Sum([]byte(machine+x.Address+x.token("%p")+x.User+x.token("%j"))))
	case "%d":
		return x.home
	case "%h":
		return x.Address
	case "%i":
		return strconv.Itoa(os.Getuid())
	case "%j":
		return lastHop(x.dump.unlessNone("proxyjump"), nil).Address
	case "%k":
		return cmp.Or(x.hostKeyAlias, x.alias)
	case "%L":
		short, _, _ := strings.Cut(machine, ".")
		return short
	case "%l":
		return machine
	case "%n":
		return x.alias
	case "%p":
		return strconv.Itoa(x.Port)
	case "%r":
		return x.User
	case "%u":
		if current, err := user.Current(); err == nil {
			return current.Username
		}
	}
	if value, set := os.LookupEnv(strings.Trim(token, "${}")); set && token[0] == '$' {
		return value
	}
	x.fail("%s stands for nothing here", token)
	return ""
}

func (x *expander) text(text string) string {
	return percentToken.ReplaceAllStringFunc(text, x.token)
}

// command cannot quote a name, since the token may stand within quotes already.
func (x *expander) command(command string) string {
	return percentToken.ReplaceAllStringFunc(command, func(token string) string {
		value := x.token(token)
		if !plainWord.MatchString(value) {
			x.fail("the ProxyCommand would not take %q as a name; use ProxyJump, or another name", value)
		}
		return value
	})
}

func (x *expander) paths(paths []string) []string {
	var expanded []string
	for _, path := range paths {
		expanded = append(expanded, x.tilde(pathToken.ReplaceAllStringFunc(path, x.token)))
	}
	return expanded
}

func (x *expander) tilde(path string) string {
	first, rest, _ := strings.Cut(path, "/")
	if first == "~" {
		return x.inHome(rest)
	}
	if name, ok := strings.CutPrefix(first, "~"); ok {
		if other, err := user.Lookup(name); err == nil {
			return filepath.Join(other.HomeDir, rest)
		}
	}
	return path
}

// expandedPath is for a path that ssh has expanded, with its own home.
func (x *expander) expandedPath(path string) string {
	if rest, ok := strings.CutPrefix(path, filepath.Join(x.theirHome, ".ssh")+"/"); ok {
		return x.inHome(".ssh/" + rest)
	}
	return x.tilde(path) // before 8.4, it does not
}

func (x *expander) expandedPaths(paths []string) []string {
	var expanded []string
	for _, path := range paths {
		expanded = append(expanded, x.expandedPath(path))
	}
	return expanded
}

func (x *expander) inHome(path string) string {
	if x.home == "" {
		return os.DevNull
	}
	return filepath.Join(x.home, path)
}
