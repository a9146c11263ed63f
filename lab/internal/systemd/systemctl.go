package systemd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/migrate/migrate/lab/internal/fake"
)

// Systemctl answers a systemctl command line.
func (m *Manager) Systemctl(args []string) fake.Result {
	flags := newFlags()
	noBlock := flags.Bool("no-block", false, "")
	quiet := flags.BoolP("quiet", "q", false, "")
	valuesOnly := flags.Bool("value", false, "")
	properties := flags.StringSliceP("property", "p", nil, "")
	noReload := flags.Bool("no-reload", false, "")
	flags.Bool("no-ask-password", false, "")
	if err := flags.Parse(args); err != nil {
		return fake.Failure(fmt.Errorf("the lab's systemctl: %w", err))
	}

	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return fake.Failure(errors.New("the lab is closing"))
	}
	switch verb, units := flags.Arg(0), flags.NArg()-1; {
	case verb == "daemon-reload" && units == 0:
		m.reload()
		return fake.Result{}
	case verb == "reset-failed":
		m.resetFailed(flags.Args()[1:])
		return fake.Result{}
	case verb == "is-active" && units == 1:
		return m.service(flags.Arg(1)).isActive(*quiet)
	case verb == "enable" && *noReload:
		m.outdated = true
		return fake.Result{}
	case verb == "show-environment":
		return fake.Result{Stdout: strings.Join(m.config.Env, "\n") + "\n"}
	case verb == "show" && units == 0:
		return show([]property{
			{"Version", []string{"255"}},
			{"UnitPath", []string{m.config.unitPath()}},
		}, *properties, *valuesOnly)
	case verb == "show" && units == 1:
		return show(m.properties(m.service(flags.Arg(1))), *properties, *valuesOnly)
	case (verb == "start" || verb == "stop" || verb == "restart") && units == 1:
		return m.change(m.service(flags.Arg(1)), verb, *noBlock)
	}
	return fake.Failure(fmt.Errorf("the lab's systemctl does not know %q", args))
}

func newFlags() *pflag.FlagSet {
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.Bool("no-pager", false, "")
	return flags
}

func (m *Manager) change(s *service, verb string, noBlock bool) fake.Result {
	refuse := func(code int, reason string) fake.Result {
		return fake.Result{Stderr: fmt.Sprintf("Failed to %s %s: Unit %[2]s %s.\n", verb, s.id, reason), Code: code}
	}
	switch {
	case verb == "stop" && s.unit.loadState != "loaded" && s.process == nil:
		return refuse(5, "not loaded")
	case verb != "stop" && s.unit.loadState == "not-found":
		return refuse(5, "not found")
	case verb != "stop" && s.unit.loadState == "bad-setting":
		return refuse(1, "has a bad unit file setting")
	}

	var result fake.Result
	if m.config.stale(s.id, s.unit) {
		result.Stderr = fmt.Sprintf("Warning: The unit file, source configuration file or drop-ins of %s "+
			"changed on disk. "+
			"Run 'systemctl daemon-reload' to reload units.\n", s.id)
	}
	j := m.enqueue(s, verb != "start", verb != "stop")
	if !noBlock {
		if complaint := m.await(s, j); complaint != "" {
			result.Stderr += complaint
			result.Code = 1
		}
	}
	return result
}

// resetFailed covers every unit if none is named.
func (m *Manager) resetFailed(names []string) {
	for id, s := range m.services {
		named := slices.ContainsFunc(names, func(name string) bool { return unitID(name) == id })
		if s.active == "failed" && (named || len(names) == 0) {
			s.settle("success")
		}
	}
}

func (s *service) isActive(quiet bool) (result fake.Result) {
	if !quiet {
		result.Stdout = s.active + "\n"
	}
	if s.active != "active" {
		result.Code = 3
	}
	return result
}

// A property is printed on one line for each of its values.
type property struct {
	name   string
	values []string
}

// properties are in systemd's order, which show keeps whatever order was asked for.
func (m *Manager) properties(s *service) []property {
	pid, job, reload := 0, "", "no"
	if s.process != nil {
		pid = s.process.cmd.Process.Pid
	}
	if s.job != nil {
		job = strconv.Itoa(s.job.id)
	}
	if m.outdated || m.config.stale(s.id, s.unit) {
		reload = "yes"
	}
	var fragment, dropIns string
	if files := s.unit.files; len(files) > 0 {
		fragment = files[0]
		dropIns = strings.Join(files[1:], " ")
	}
	var environmentFiles []string
	for _, setting := range s.unit.environmentFiles {
		if path, optional := strings.CutPrefix(setting, "-"); optional {
			environmentFiles = append(environmentFiles, path+" (ignore_errors=yes)")
		} else {
			environmentFiles = append(environmentFiles, path+" (ignore_errors=no)")
		}
	}
	return []property{
		{"MainPID", []string{strconv.Itoa(pid)}},
		{"Result", []string{s.result}},
		{"ExecMainStartTimestampMonotonic", []string{fmt.Sprint(s.startedAt.Microseconds())}},
		{"EnvironmentFiles", environmentFiles},
		{"UnsetEnvironment", []string{""}},
		{"Id", []string{s.id}},
		{"Names", []string{s.id}},
		{"RequiredBy", m.dependents(s, "Requires")},
		{"RequisiteOf", m.dependents(s, "Requisite")},
		{"BoundBy", m.dependents(s, "BindsTo")},
		{"ConsistsOf", m.dependents(s, "PartOf")},
		{"Conflicts", []string{strings.Join(s.unit.dependencies["Conflicts"], " ")}},
		{"ConflictedBy", m.dependents(s, "Conflicts")},
		{"PropagatesStopTo", m.dependents(s, "StopPropagatedFrom")},
		{"LoadState", []string{s.unit.loadState}},
		{"ActiveState", []string{s.active}},
		{"SubState", []string{s.sub}},
		{"FragmentPath", []string{fragment}},
		{"DropInPaths", []string{dropIns}},
		{"StateChangeTimestampMonotonic", []string{fmt.Sprint(s.startedAt.Microseconds())}},
		{"ActiveEnterTimestampMonotonic", []string{fmt.Sprint(s.startedAt.Microseconds())}},
		{"CanReload", []string{"no"}},
		{"Job", []string{job}},
		{"NeedDaemonReload", []string{reload}},
		{"InvocationID", []string{s.invocation}},
	}
}

// dependents lists the loaded units that name one in a setting.
func (m *Manager) dependents(s *service, setting string) []string {
	var ids []string
	for id, other := range m.services {
		if slices.Contains(other.unit.dependencies[setting], s.id) {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return []string{strings.Join(ids, " ")}
}

func show(properties []property, wanted []string, valuesOnly bool) (result fake.Result) {
	for _, name := range wanted {
		if !slices.ContainsFunc(properties, func(p property) bool { return p.name == name }) {
			return fake.Failure(fmt.Errorf("the lab's systemctl does not know the property %s", name))
		}
	}
	for _, p := range properties {
		if len(wanted) > 0 && !slices.Contains(wanted, p.name) {
			continue
		}
		for _, value := range p.values {
			if valuesOnly {
				result.Stdout += value + "\n"
			} else if value != "" || len(wanted) > 0 {
				result.Stdout += p.name + "=" + value + "\n"
			}
		}
	}
	return result
}

// Journalctl answers "journalctl -u UNIT -n N" with the unit's last lines of output, as they were written.
// It ignores other options.
func (m *Manager) Journalctl(args []string) fake.Result {
	flags := newFlags()
	flags.ParseErrorsAllowlist.UnknownFlags = true
	name := flags.StringP("unit", "u", "", "")
	count := flags.UintP("lines", "n", 0, "")
	if err := flags.Parse(args); err != nil || *name == "" {
		return fake.Failure(fmt.Errorf(`the lab's journalctl knows only "-u UNIT -n N", not %q`, args))
	}
	log, _ := os.ReadFile(m.log(unitID(*name)))
	lines := slices.Collect(strings.Lines(string(log)))
	if flags.Changed("lines") {
		lines = lines[max(0, len(lines)-int(*count)):]
	}
	return fake.Result{Stdout: strings.Join(lines, "")}
}
