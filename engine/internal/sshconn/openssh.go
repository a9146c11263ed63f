package sshconn

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// openSSH is the controller's ssh program, which is the only reader of ssh_config.
type openSSH struct {
	program  string
	home     string // where it looks for .ssh, whatever $HOME says
	defaults dump   // with no configuration
}

// A dump is the output of "ssh -G": the values of each keyword, which is in lower case.
type dump map[string][]string

func (d dump) get(keyword string) string {
	if len(d[keyword]) == 0 {
		return ""
	}
	return d[keyword][0]
}

// is reports whether keyword has one of the values.
func (d dump) is(keyword string, values ...string) bool {
	return slices.Contains(values, d.get(keyword))
}

// unlessNone is get for a keyword that "none" turns off.
func (d dump) unlessNone(keyword string) string {
	if d.is(keyword, "none") {
		return ""
	}
	return d.get(keyword)
}

// findOpenSSH fails if ssh is missing, is another program, or cannot run as this user.
func findOpenSSH(ctx context.Context, options Options) (*openSSH, error) {
	program, err := exec.LookPath(options.ssh)
	if err != nil {
		return nil, err
	}
	o := &openSSH{program: program}
	// It prints the ControlPath with its own idea of "~".
	o.defaults, err = o.dump(ctx, options, "-F", os.DevNull, "-o", "ControlPath=~/probe", "--", "localhost")
	if err != nil {
		return nil, err
	}
	o.home = filepath.Dir(o.defaults.get("controlpath"))
	return o, nil
}

func (o *openSSH) dump(ctx context.Context, options Options, args ...string) (dump, error) {
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, o.program, append([]string{"-G", "-T"}, args...)...)
	cmd.Env = options.environment()
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// A "Match exec" command must neither get the terminal's Ctrl-C nor hold us up with what it leaves running.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	if err := cmd.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return nil, quoting("ssh", stderr.String(), fmt.Errorf(`"ssh -G" failed: %w`, err))
	}
	d := dump{}
	for line := range strings.Lines(stdout.String()) {
		keyword, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		d[keyword] = append(d[keyword], value)
	}
	if d.get("hostname") == "" {
		return nil, errors.New(`"ssh -G" printed no host name`)
	}
	return d, nil
}

// sharesHome reports whether ssh looks in home by itself.
func (o *openSSH) sharesHome(home string) bool {
	ours, err := os.Stat(home)
	theirs, theirErr := os.Stat(o.home)
	return filepath.Clean(home) == o.home || err == nil && theirErr == nil && os.SameFile(ours, theirs)
}

// configFile returns the argument of -F that keeps ssh to home, or "" if it needs none.
func (o *openSSH) configFile(home string) string {
	if o.sharesHome(home) {
		return ""
	}
	file := filepath.Join(home, ".ssh", "config")
	if _, err := os.Stat(file); home == "" || err != nil {
		return os.DevNull
	}
	return file
}

// environment is that of the programs that make connections.
func (o Options) environment() []string {
	return append(os.Environ(), "HOME="+o.Home, "SSH_AUTH_SOCK="+o.AgentSocket)
}

// An option is one flag of ssh's command line.
type option struct {
	letter byte
	value  string
}

const (
	lettersWithValue = "BbcDEeFIiJLlmOoPpQRSWw"
	// The other options shape a session, a forwarding or the sharing of a connection, all of which is our business.
	connectionLetters = "46BbCcFIiJKklmoPp"
)

// parseArgs returns the options in args that bear on the connection.
func parseArgs(args []string) ([]option, error) {
	var options []option
	for len(args) > 0 {
		word := args[0]
		args = args[1:]
		if len(word) < 2 || word[0] != '-' || word[1] == '-' {
			return nil, fmt.Errorf("the SSH arguments hold %q, which is not an option of ssh; remove it", word)
		}
		for rest := word[1:]; rest != ""; {
			o := option{letter: rest[0]}
			rest = rest[1:]
			if strings.IndexByte(lettersWithValue, o.letter) >= 0 {
				o.value, rest = rest, ""
				if o.value == "" && len(args) > 0 {
					o.value, args = args[0], args[1:]
				}
				if o.value == "" {
					return nil, fmt.Errorf("the SSH argument -%c lacks its value", o.letter)
				}
			}
			if strings.IndexByte(connectionLetters, o.letter) >= 0 {
				options = append(options, o)
			}
		}
	}
	return options, nil
}

// SetsOption reports whether arguments of ssh set something by its letter, or with -o by its keyword.
func SetsOption(args []string, letter byte, keyword string) bool {
	options, _ := parseArgs(args) // a connection refuses wrong ones
	return slices.ContainsFunc(options, func(o option) bool {
		given, _, _ := strings.Cut(strings.ReplaceAll(strings.TrimSpace(o.value), "=", " "), " ")
		return o.letter == letter || (o.letter == 'o' && strings.EqualFold(given, keyword))
	})
}

func words(options []option) []string {
	var all []string
	for _, o := range options {
		all = append(all, "-"+string(o.letter))
		if o.value != "" {
			all = append(all, o.value)
		}
	}
	return all
}

// commandLine returns the options that say to ssh what config does. For all
// but -F, the first that ssh sees wins.
func (o *openSSH) commandLine(config Config, home string) ([]option, error) {
	given, err := parseArgs(config.Args)
	var options []option
	if file := o.configFile(home); file != "" {
		options = append(options, option{'F', file})
	}
	if config.Port != 0 {
		options = append(options, option{'p', strconv.Itoa(config.Port)})
	}
	if config.User != "" && !strings.HasPrefix(config.User, "-") { // ssh refuses such a name
		options = append(options, option{'l', config.User})
	}
	return append(options, given...), err
}

// quoting adds to err the end of what a program or a host said, where the reason comes.
func quoting(who, said string, err error) error {
	said = strings.TrimSpace(strings.ReplaceAll(said, "\r", ""))
	if said == "" {
		return err
	}
	return fmt.Errorf("%w (%s said: %q)", err, who, said[max(0, len(said)-500):])
}
