package sshconn

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings are a Config with all that ssh_config adds to it. They are worked out
// for each connection and never stored.
type settings struct {
	Config // with Address, Port and User filled in, and Jump if ProxyJump says so

	alias         string // the Address that was given
	proxyCommand  string // ready for a shell; empty if there is a Jump
	timeout       time.Duration
	answerTimeout time.Duration
	batch         bool     // the login may ask nothing
	methods       []string // of authentication, in order

	identities     []string // beside IdentityFile; empty means the usual ones
	certificates   []string
	identitiesOnly bool
	agent          string // a socket, or empty

	hostKeyAlias                     string
	userKnownHosts, globalKnownHosts []string // new keys go to the user's first
	revokedKeys                      []string
	unknownKey                       unknownKeyPolicy
	hashKnownHosts                   bool

	unheeded []string // the keywords that are set, and mean nothing to the built-in client

	// These are for OpenSSH's own connection.
	commandLine []option
	dump        dump
}

type unknownKeyPolicy int

const (
	askAboutKey unknownKeyPolicy = iota
	acceptKey
	refuseKey
)

const (
	publicKeyMethod   = "publickey"
	interactiveMethod = "keyboard-interactive"
	passwordMethod    = "password"
)

// onlyOpenSSH are the keywords that a login may depend on, and that the built-in client does not follow.
var onlyOpenSSH = []string{
	"AddressFamily", "BindAddress", "BindInterface", "HostbasedAuthentication", "KnownHostsCommand",
	"NoHostAuthenticationForLocalhost", "PKCS11Provider", "VerifyHostKeyDNS",
}

// resolve returns the settings for a connection.
func (p *Pool) resolve(ctx context.Context, config Config) (*settings, error) {
	options := p.options
	s := &settings{
		Config: config, alias: config.Address, timeout: options.ConnectTimeout, agent: options.AgentSocket,
		answerTimeout:    options.AnswerTimeout,
		methods:          []string{publicKeyMethod, interactiveMethod, passwordMethod},
		globalKnownHosts: []string{options.systemKnownHosts},
	}
	if options.Home != "" {
		s.userKnownHosts = []string{filepath.Join(options.Home, ".ssh", "known_hosts")}
	}
	if err := p.consultOpenSSH(ctx, s); err != nil {
		return nil, err
	}
	if config.KnownHostsFile != "" {
		s.userKnownHosts = []string{config.KnownHostsFile}
		s.globalKnownHosts = nil
	}
	s.Port = cmp.Or(s.Port, 22)
	if s.User == "" {
		current, err := user.Current()
		if err != nil {
			return nil, fmt.Errorf("cannot tell which user to log in as; set user: %w", err)
		}
		s.User = current.Username
	}
	return s, nil
}

func (p *Pool) consultOpenSSH(ctx context.Context, s *settings) error {
	options := p.options
	if !options.OpenSSH && slices.Equal(s.Args, []string{"-F", os.DevNull}) {
		return nil
	}
	needed := options.OpenSSH || len(s.Args) > 0
	if !needed && options.Home == "" {
		return nil
	}
	ssh, err := p.openSSH()
	switch {
	case err == nil:
	case options.OpenSSH:
		return fmt.Errorf("--ssh openssh needs OpenSSH's ssh; install it, or leave the flag out: %w", err)
	case needed:
		return fmt.Errorf("the SSH arguments of %s need OpenSSH's ssh to read them; install it, or remove them: %w",
			s.alias, err)
	default:
		return nil
	}
	if !needed && ssh.configFile(options.Home) == os.DevNull {
		return nil
	}
	s.commandLine, err = ssh.commandLine(s.Config, options.Home)
	if err != nil {
		return err
	}

	if p.lookups.Acquire(ctx, 1) != nil {
		return interrupted(ctx, s.alias)
	}
	defer p.lookups.Release(1)
	ctx, cancel := context.WithTimeoutCause(ctx, options.ConnectTimeout,
		timeoutError(fmt.Sprintf(`"ssh -G" took more than %s; see whether a "Match exec" in ssh_config hangs`,
			options.ConnectTimeout)))
	defer cancel()
	s.dump, err = ssh.dump(ctx, options, append(words(s.commandLine), "--", s.alias)...)
	if err == nil {
		err = s.adopt(ssh, options.Home)
	}
	if ctx.Err() != nil {
		return interrupted(ctx, s.alias)
	}
	if err != nil {
		return fmt.Errorf("cannot use the SSH configuration for %q; "+
			"fix ssh_config, or the inventory's SSH arguments: %w", s.alias, err)
	}
	return nil
}

// adopt takes from the dump what the Config leaves open.
func (s *settings) adopt(ssh *openSSH, home string) error {
	d := s.dump
	port, _ := strconv.Atoi(d.get("port"))
	s.Address = d.get("hostname")
	s.Port = cmp.Or(s.Port, port)
	s.User = cmp.Or(s.User, d.get("user"))
	s.hostKeyAlias = d.get("hostkeyalias")
	s.batch = d.is("batchmode", "yes")
	s.identitiesOnly = d.is("identitiesonly", "yes")
	s.hashKnownHosts = d.is("hashknownhosts", "yes")
	if seconds, err := strconv.Atoi(d.get("connecttimeout")); err == nil {
		s.timeout = max(s.timeout, time.Duration(seconds)*time.Second) // ours covers the login too
		s.answerTimeout = max(s.answerTimeout, time.Duration(seconds)*time.Second)
	}
	switch d.get("stricthostkeychecking") {
	case "true", "yes":
		s.unknownKey = refuseKey
	case "false", "no", "accept-new":
		s.unknownKey = acceptKey
	}
	s.methods = d.methods(s.methods)
	s.unheeded = slices.DeleteFunc(slices.Clone(onlyOpenSSH), func(keyword string) bool {
		return d.unlessNone(strings.ToLower(keyword)) == ssh.defaults.unlessNone(strings.ToLower(keyword))
	})

	x := &expander{settings: s, home: home, theirHome: ssh.home}
	if !slices.Equal(d["identityfile"], ssh.defaults["identityfile"]) {
		s.identities = x.paths(d["identityfile"])
	}
	s.certificates = x.paths(d["certificatefile"])
	s.userKnownHosts = x.expandedPaths(splitPaths(d.unlessNone("userknownhostsfile")))
	s.globalKnownHosts = x.expandedPaths(splitPaths(d.unlessNone("globalknownhostsfile")))
	s.revokedKeys = x.expandedPaths(splitPaths(d.unlessNone("revokedhostkeys")))
	switch agent := d.get("identityagent"); {
	case agent == "", agent == "SSH_AUTH_SOCK", agent == "$SSH_AUTH_SOCK":
	case agent == "none":
		s.agent = ""
	case strings.HasPrefix(agent, "$"):
		s.agent = os.Getenv(strings.Trim(agent, "${}"))
	default:
		s.agent = x.expandedPath(agent)
	}

	switch hops, command := d.unlessNone("proxyjump"), d.unlessNone("proxycommand"); {
	case s.Jump != nil:
	case hops != "":
		s.Jump = lastHop(x.text(hops), s.commandLine)
	case command != "":
		s.proxyCommand = x.command(command)
	}
	return x.err
}

// methods returns those of the supported ones that are turned on, the preferred first.
func (d dump) methods(supported []string) []string {
	methods := slices.Clone(supported)
	if preferred := d.get("preferredauthentications"); preferred != "" {
		methods = strings.Split(preferred, ",")
	}
	keywords := map[string]string{
		publicKeyMethod:   "pubkeyauthentication",
		interactiveMethod: "kbdinteractiveauthentication",
		passwordMethod:    "passwordauthentication",
	}
	return slices.DeleteFunc(methods, func(method string) bool {
		return !slices.Contains(supported, method) || d.is(keywords[method], "no", "false")
	})
}

var nextPath = regexp.MustCompile(` ([/~]|\.\.?/)`)

// splitPaths parts a list that ssh prints unquoted, though a path may hold a space.
func splitPaths(list string) []string {
	return strings.FieldsFunc(nextPath.ReplaceAllString(list, "\n$1"), func(r rune) bool { return r == '\n' })
}

// lastHop returns the last of a ProxyJump's hosts. As with ssh, it is reached
// through the others, and gets nothing of the command line but -F.
func lastHop(hops string, commandLine []option) *Config {
	options := slices.DeleteFunc(slices.Clone(commandLine), func(o option) bool { return o.letter != 'F' })
	if i := strings.LastIndex(hops, ","); i >= 0 {
		options = append(options, option{'J', hops[:i]})
		hops = hops[i+1:]
	}
	hop := &Config{Args: words(options)}
	if i := strings.LastIndex(hops, "@"); i >= 0 {
		hop.User = hops[:i]
		hops = hops[i+1:]
	}
	if host, port, err := net.SplitHostPort(hops); err == nil {
		hops = host
		hop.Port, _ = strconv.Atoi(port) // ssh has checked it
	}
	hop.Address = strings.Trim(hops, "[]")
	return hop
}
