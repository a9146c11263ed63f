package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/systemd"
)

// installation is a program, and the files that it is started from.
type installation struct {
	process // as it runs or, if it is stopped, as it would
	daemon.Definition
	stopped   error
	override  map[string]string
	config    string            // the --config-file, if any
	contents  map[string][]byte // by path, or by a container's name
	execStart Source
	command   []string
	variables map[string]definition
	view      *daemon.Container // through which it sees the host's files, or nil
}

type definition struct {
	source Source
	value  string
}

// readInstallation knows a program from its files alone.
func readInstallation(
	ctx context.Context, host kind.Reader, unit string, override map[string]string,
) (in *installation, err error) {
	in = &installation{override: override, contents: map[string][]byte{}, variables: map[string]definition{}}
	in.Definition, err = daemon.Named(unit).Define(ctx, host)
	if err != nil {
		return nil, err
	}
	// As in systemd, later files win, and environment files win over the unit.
	var sources []Source
	for _, file := range in.UnitFiles {
		sources = append(sources, Source{File: file, Format: formatUnit})
	}
	for _, file := range in.EnvironmentFiles {
		sources = append(sources, Source{File: file, Format: formatEnv})
	}
	if file := override["environment_file"]; file != "" {
		sources = append(sources, Source{File: file, Format: formatShell})
	}
	in.process = process{env: map[string]string{}, dir: "/"}
	for _, source := range sources {
		file, err := host.ReadFile(ctx, source.File)
		if err != nil {
			return nil, err
		}
		if err := in.learn(source, file.Content); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", source.File, err)
		}
	}
	for _, name := range in.Unset {
		delete(in.variables, name)
	}
	for name, defined := range in.variables {
		in.env[name] = defined.value
	}
	if in.Container != nil {
		in.learnContainer()
	}
	in.args = systemd.Expand(in.command, in.env)
	in.launch = daemon.LaunchIn(in.args)
	return in, nil
}

// inspectInstallation finds the host's etcd, and prefers what its process has to what its files say.
func inspectInstallation(ctx context.Context, host kind.Reader, override map[string]string) (*installation, error) {
	unit, err := findEtcd(ctx, host, override["unit"])
	if err != nil {
		return nil, err
	}
	in, err := readInstallation(ctx, host, unit, override)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%w. %s", err, overrideHint("unit"))
	} else if err != nil {
		return nil, err
	}
	switch running, err := inspectProcess(ctx, host, in.Name); {
	case errors.Is(err, daemon.ErrNotRunning):
		in.stopped = err
	case err != nil:
		return nil, err
	default:
		in.process = running
	}
	if in.isolated {
		return nil, kind.Permanent(fmt.Errorf("%s has a network of its own, so etcd's listeners are not the host's. "+
			"Put it on the host's network first, as with --network host or network_mode: host", in.Name))
	}
	if in.launch != nil {
		if err := in.learnLaunch(ctx, host); err != nil {
			return nil, err
		}
	}
	flag, _ := edit.Flag(in.args, "--config-file")
	in.config = cmp.Or(override["config_file"], in.onHost(cmp.Or(flag, in.env["ETCD_CONFIG_FILE"])))
	if in.config != "" {
		file, err := files.Read(ctx, host, in.config)
		if err != nil {
			return nil, err
		}
		if _, _, err := edit.ReadYAML(file.Content, "name"); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", in.config, err)
		}
		in.contents[in.config] = file.Content
	}
	return in, nil
}

func overrideHint(key string) string {
	return fmt.Sprintf("Name it in the inventory, with vars = { etcd = { %s = \"...\" } } on the host", key)
}

// learn takes in a unit or an environment file, which wins over those before it.
func (in *installation) learn(source Source, content []byte) (err error) {
	in.contents[source.File] = content
	var values map[string]string
	if source.Format == formatUnit {
		var service edit.Service
		service, err = edit.ReadUnit(content)
		if service.SetsExecStart {
			in.execStart = source
			in.command = commandWords(service.ExecStart)
		}
		values = service.Environment
		if service.ResetsEnvironment {
			clear(in.variables)
		}
	} else {
		values, err = edit.ReadEnv(content, source.syntax())
	}
	for name, value := range values {
		source.Variable = name
		in.variables[name] = definition{source, value}
	}
	return err
}

func (in *installation) learnContainer() {
	in.contents[in.Name], in.command = in.Container.Text, in.Container.Args()
	in.view = in.Container
	maps.Copy(in.env, in.Container.Env)
	if in.Container.EnvKey == "" {
		return
	}
	for name, value := range in.Container.Env {
		source := Source{File: in.Name, Format: formatContainer, Key: in.Container.EnvKey, Variable: name}
		in.variables[name] = definition{source, value}
	}
}

// onHost turns a path of the program's into the host's.
func (in *installation) onHost(name string) string {
	if name != "" && !path.IsAbs(name) {
		name = path.Join(in.dir, name)
	}
	return in.view.OnHost(name)
}

// path is a setting that names a file. An override names it as the host does.
func (in *installation) path(setting string) string {
	if given := in.override[strings.ReplaceAll(setting, "-", "_")]; path.IsAbs(given) {
		return given
	}
	if role, isCA := strings.CutSuffix(setting, "trusted-ca-file"); isCA && in.value(setting) == "" {
		setting = role + "ca-file" // as it could be named before 3.4
	}
	return in.onHost(in.value(setting))
}

// value is a setting of the running process. With a config file, etcd ignores flags and variables.
func (in *installation) value(setting string) string {
	if value, ok := in.override[strings.ReplaceAll(setting, "-", "_")]; ok {
		return value
	}
	if in.config != "" {
		// the file parses, and what is no scalar is not ours
		value, _, _ := readConfigFile(in.contents[in.config], setting)
		return value
	}
	return in.started(setting)
}

// started is a setting as the process's flags and variables have it.
func (in *installation) started(setting string) string {
	if value, ok := in.flag(setting); ok {
		return value
	}
	return in.env[variableFor(setting)]
}

func (in *installation) flag(setting string) (value string, found bool) {
	return edit.Flag(in.args, "--"+setting)
}

var variableReference = regexp.MustCompile(`^\$\{?(\w+)\}?$`)

// source finds where a setting of the running process is written.
func (in *installation) source(setting string) (Source, bool) {
	if in.config != "" {
		return Source{File: in.config, Format: formatYAML}, true
	}
	if _, isFlag := in.flag(setting); !isFlag {
		defined, ok := in.variables[variableFor(setting)]
		return defined.source, ok
	}
	if in.Container != nil {
		return in.listWith(setting)
	}
	for _, word := range slices.Backward(in.command) {
		if match := variableReference.FindStringSubmatch(word); match != nil {
			defined := in.variables[match[1]]
			_, defined.source.Flags = edit.Flag(edit.Words(defined.value), "--"+setting)
			if defined.source.Flags {
				return defined.source, true
			}
		}
	}
	value, ok := edit.Flag(in.command, "--"+setting)
	if match := variableReference.FindStringSubmatch(value); match != nil {
		// A variable that other flags use too cannot change for this one alone.
		uses := regexp.MustCompile(`\$\{?`+match[1]+`\b`).FindAllString(strings.Join(in.command, " "), -1)
		if defined, ok := in.variables[match[1]]; ok && len(uses) == 1 {
			return defined.source, true
		}
	}
	return in.execStart, ok
}

// kubeadm finds a member by this annotation of its pod.
const clientURLsAnnotation = "kubeadm.kubernetes.io/etcd.advertise-client-urls"

// listWith finds the container's list of words that has a flag.
func (in *installation) listWith(setting string) (Source, bool) {
	for _, list := range slices.Backward(in.Container.Lists) {
		if _, ok := edit.Flag(list.Words, "--"+setting); ok {
			source := Source{File: in.Name, Format: formatContainer, Key: list.Key, Flags: true}
			_, annotated := in.Container.Labels[clientURLsAnnotation]
			if annotated &&
				setting == "advertise-client-urls" {
				source.Copy = fmt.Sprintf("metadata.annotations[%q]", clientURLsAnnotation)
			}
			return source, true
		}
	}
	return Source{}, false
}

// unapplied lists those of some settings whose files differ from the process. A move works from the process's values,
// so it cannot go on over these. The restart itself looks for every other pending change.
func (in *installation) unapplied(sources map[string]Source) (all []string) {
	if in.config != "" {
		return nil
	}
	for setting, source := range sources {
		written, _, _ := source.read(in.contents[source.File], setting)
		if computed(written) || written == in.started(setting) {
			continue
		}
		if _, isFlag := in.flag(setting); isFlag {
			all = append(all, "--"+setting+" in "+source.File)
		} else {
			all = append(all, variableFor(setting)+" in "+source.File)
		}
	}
	slices.Sort(all)
	return all
}
