package sim

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/internal/state"
)

// Transcript plays a scenario, and returns it with the output that it has now.
// engine/testdata/README.md has its syntax.
func Transcript(attach Attach, scenario string) (string, error) {
	const divider = "-- playbook --\n"
	script, playbook, _ := strings.Cut(scenario, divider)
	t := transcript{world: newWorld(attach, 0, 3), operators: map[string]*operator{}}
	t.playbook = playbook
	var out strings.Builder
	for line := range strings.Lines(script) {
		text, isCommand := strings.CutPrefix(line, "> ")
		if isCommand || strings.HasPrefix(line, "#") || line == "\n" {
			out.WriteString(line)
		}
		if !isCommand {
			continue
		}
		t.trace = nil
		if err := t.play(strings.Fields(text)); err != nil {
			return "", fmt.Errorf("%s: %w", strings.TrimSpace(line), err)
		}
		for _, happened := range t.trace {
			out.WriteString(runID.ReplaceAllString(happened, "RUN") + "\n")
		}
	}
	return out.String() + divider + playbook, t.failed
}

var runID = regexp.MustCompile(`\d{8}-\d{6}-\w+`)

type transcript struct {
	*world
	operators map[string]*operator
}

func (t *transcript) play(words []string) error {
	if err := t.check(words); err != nil {
		return err
	}
	t.advance(time.Second)
	switch verb, args := words[0], words[1:]; verb {
	case "thaw":
		for _, p := range t.processes {
			p.frozen = false
		}
		t.runProcesses()
	case "write":
		for _, name := range t.names {
			if args[0] == name || args[0] == "all" {
				t.oracle.edit(name, args[1], args[2])
			}
		}
		t.trace = nil
	case "down", "up":
		t.nodes[args[0]].down = verb == "down"
	case "reboot":
		n := t.nodes[args[0]]
		n.down = true
		t.after(2*time.Second, func() { n.down = false })
	case "rebuild":
		t.nodes[args[0]].rebuild()
	case "restore":
		n := t.nodes[args[0]]
		if len(n.former) == 0 {
			return errors.New("it has not been rebuilt")
		}
		n.Machine, n.former[0] = n.former[0], n.Machine
	case "fail", "pass":
		t.failing[args[0]] = verb == "fail"
	default:
		return t.runCommand(verb, args)
	}
	return nil
}

// check refuses a command with too few words, or with a host that does not exist.
func (t *transcript) check(words []string) error {
	if len(words) == 0 {
		return errors.New("the command is missing")
	}
	fewest := map[string]int{"thaw": 1, "write": 4}
	if len(words) < cmp.Or(fewest[words[0]], 2) {
		return errors.New("a word is missing")
	}
	takesHost := slices.Contains([]string{"write", "down", "up", "reboot", "rebuild", "restore"}, words[0])
	if takesHost && t.nodes[words[1]] == nil && (words[0] != "write" || words[1] != "all") {
		return fmt.Errorf("there is no host %s. The hosts are %s", words[1], strings.Join(t.names, ", "))
	}
	return nil
}

func (t *transcript) runCommand(who string, words []string) error {
	var fate, event string
	if at := slices.Index(words, "at"); at > 0 {
		fate = words[at-1]
		event = strings.Join(words[at+1:], " ")
		words = words[:at-1]
	}
	c, err := parseCommand(words)
	if err != nil {
		return err
	}
	if t.operators[who] == nil {
		t.operators[who] = newOperator(who)
	}
	p := t.start(t.operators[who], c)
	t.trace = nil
	p.onEvent = func(e state.Event) {
		t.logEvent(e)
		if event == "" || !strings.HasPrefix(string(e.Type)+" "+e.Block+" "+e.Host+" ", event+" ") {
			return
		}
		event = ""
		if fate == "killed" {
			p.die("is killed")
		}
		p.frozen = true
		p.pause(0)
	}
	t.runProcesses()
	if event != "" {
		return fmt.Errorf("the event %q has not come", event)
	}
	return nil
}

func parseCommand(words []string) (command, error) {
	c := command{verb: words[0]}
	flags := c.flags()
	for rest := words[1:]; len(rest) > 0; rest = rest[1:] {
		i := slices.IndexFunc(flags, func(flag commandFlag) bool { return flag.name == rest[0] })
		switch {
		case i >= 0:
			*flags[i].set = true
		case (rest[0] == "--to" || rest[0] == "--until") && len(rest) > 1:
			c.target = rest[1]
			rest = rest[1:]
		case rest[0] == "--lost" && len(rest) > 1:
			c.lost = append(c.lost, rest[1])
			rest = rest[1:]
		case rest[0] == "--found" && len(rest) > 1:
			c.found = append(c.found, rest[1])
			rest = rest[1:]
		default:
			return c, fmt.Errorf("there is no flag %s", rest[0])
		}
	}
	return c, nil
}

// logEvent adds to the changes what shows why they were made.
func (t *transcript) logEvent(e state.Event) {
	switch {
	case e.Type == state.EventVerify:
		t.log(" ", e.Block, e.Message, e.Host)
	case e.Type == state.EventResult && e.Message != "":
		t.log(" ", e.Block, "is skipped on", e.Host+":", e.Message)
	case e.Type == state.EventFailure:
		t.log("  the run has failed, and goes back to", cmp.Or(e.Message, "the start"))
	case e.Type == state.EventAway:
		t.log(" ", e.Host, "does not answer")
	case e.Type == state.EventBack:
		t.log(" ", e.Host, "answers again")
	case e.Type == state.EventTakeover:
		t.log("  takes over from", e.Message)
	}
}
