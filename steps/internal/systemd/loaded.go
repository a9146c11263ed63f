package systemd

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// A unit that does not exist shows what each property is when nothing sets it.
const loadedScript = `systemctl show -- "$UNIT" && printf '\0' && systemctl show -- migrate-no-such-unit.service && ` +
	`printf '\0' && systemctl show`

// StartedFrom reports whether the texts of a unit's files, in their order, are seen to say what its process was started
// from. That can be seen only until systemd next reloads. Any setting that cannot be compared makes it false.
// Environment is left to the caller, who can compare it with the process.
func (u Unit) StartedFrom(ctx context.Context, host kind.Reader, texts []string) (bool, error) {
	command := kind.Command{Script: loadedScript, Env: map[string]string{"UNIT": u.Name}, Tidy: true}
	output, err := host.Query(ctx, command)
	parts := strings.Split(output, "\x00")
	if err != nil || len(parts) != 3 {
		return false, err
	}
	loaded := parse(parts[0])
	blank := parse(parts[1])
	manager := parse(parts[2])
	reloaded := manager.moment("UnitsLoadTimestampMonotonic")
	_, known := manager["UnitsLoadTimestampMonotonic"]
	if !known ||
		reloaded > loaded.moment("ExecMainStartTimestampMonotonic") {
		return false, nil
	}
	written := directives(texts)
	for name, values := range written {
		if !loaded.has(name, values) {
			return false, nil
		}
	}
	for name, values := range loaded {
		_, set := written[directiveOf(name)]
		usual := slices.Equal(values, blank[name]) || slices.Equal(values, manager["Default"+name]) ||
			implicit().MatchString(name+"="+values[0])
		if !set && !usual {
			return false, nil
		}
	}
	return true, nil
}

// implicit matches the properties that no directive need have set: a unit's state, and what loading fills in.
var implicit = whenNeeded(`^(\w*(Timestamp|TimestampMonotonic|PID|PIDFDID|Result|State|Current|Peak|` +
	`Available|NSec|Bytes|Packets|Operations)|` +
	`Can\w+|ExecMain\w+|Effective\w+|Status\w+|ControlGroup\w*|Id|Names|UID|GID|NRestarts|InvocationID|` +
	`NeedDaemonReload|Environment|` +
	`FragmentPath|DropInPaths|UnitFilePreset|Description|` + dependencies + `|\w+By|\w+Of)=|` +
	`^(Type=simple|Slice=system\S*|WatchdogUSec=0|OOMPolicy=stop|NotifyAccess=main)$`)

// whenNeeded keeps a pattern that takes milliseconds to compile out of the start of every command.
func whenNeeded(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// dependencies have no bearing on what the process is, and systemd adds to them.
const dependencies = `After|Before|Wants|Requires|Conflicts|BindsTo|PartOf|RequiresMountsFor|WantsMountsFor|` +
	`Documentation`

var (
	dependency   = whenNeeded(`^(` + dependencies + `)$`)
	continuation = regexp.MustCompile(`\\\r?\n`)
	execArgs     = regexp.MustCompile(`argv\[\]=(.*?) ; ignore_errors=(yes|no)`)
)

// directives returns the values of each setting, less those of [Install].
func directives(texts []string) map[string][]string {
	all := map[string][]string{}
	for _, text := range texts {
		section := ""
		for line := range strings.Lines(continuation.ReplaceAllString(text, " ")) {
			line = strings.TrimSpace(line)
			name, value, assigns := strings.Cut(line, "=")
			name = strings.TrimSpace(name)
			value = strings.TrimSpace(value)
			switch {
			case strings.HasPrefix(line, "["):
				section = line
			case !assigns || section == "[Install]" || strings.HasPrefix(line, "#") || strings.HasPrefix(line, ";"):
			case value == "":
				delete(all, name)
			default:
				all[name] = append(all[name], value)
			}
		}
	}
	return all
}

func directiveOf(property string) string {
	if property == "EnvironmentFiles" {
		return "EnvironmentFile"
	}
	return strings.Replace(strings.TrimSuffix(strings.TrimSuffix(property, "Soft"), "Ex"), "USec", "Sec", 1)
}

// has reports whether the properties are what a directive would have made them.
func (p properties) has(name string, values []string) bool {
	last := values[len(values)-1]
	switch {
	case name == "Environment" || name == "Description":
		return true
	case dependency().MatchString(name):
		return !slices.ContainsFunc(strings.Fields(strings.Join(values, " ")), func(word string) bool {
			return !slices.Contains(p.words(name), word)
		})
	case name == "EnvironmentFile":
		return slices.EqualFunc(values, p["EnvironmentFiles"], func(file, shown string) bool {
			return strings.HasPrefix(shown, strings.TrimPrefix(file, "-")+" (")
		})
	case strings.HasPrefix(name, "Exec"):
		return slices.EqualFunc(values, p[name], func(command, shown string) bool {
			command, optional := strings.CutPrefix(strings.Join(strings.Fields(command), " "), "-")
			match := execArgs.FindStringSubmatch(shown)
			return match != nil && match[1] == command && optional == (match[2] == "yes")
		})
	case strings.HasSuffix(name, "Sec"):
		shown := p.last(strings.TrimSuffix(name, "Sec") + "USec")
		return shown == last || (span(last) > 0 && span(last) == span(shown))
	}
	switches := map[string]string{"true": "yes", "on": "yes", "false": "no", "off": "no"}
	return p.last(name) == last || (switches[last] != "" && p.last(name) == switches[last])
}

// span reads a length of time such as "90" or "1min 30s". It is 0 for what it does not know.
func span(text string) time.Duration {
	if strings.Trim(text, "0123456789") == "" {
		text += "s"
	}
	length, _ := time.ParseDuration(strings.NewReplacer("min", "m", " ", "").Replace(text))
	return length
}
