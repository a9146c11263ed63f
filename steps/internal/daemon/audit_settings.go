package daemon

import (
	"cmp"
	"context"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/steps/internal/files"
)

// mention is a word of a command line or a variable's value, which may be a path, with the flag or variable that has
// it.
type mention struct{ setting, path string }

var (
	// A path is taken to be read at the start unless its setting or its name says that it is written.
	configSetting = regexp.MustCompile(`(?i)conf|cfg|settings|propert`)
	configName    = regexp.MustCompile(
		`(?i)\.(conf|cfg|cnf|ini|toml|ya?ml|hcl|env|properties|pem|crt|key|jar|py|sh|js|rb)$`)
	outputSetting = regexp.MustCompile(
		`(?i)(log|pid|(^|[^a-z])(lock|sock|socket|data|database|db|state|status|cache|out|output|dump|` +
			`history|store|storage|wal))($|[^a-z]|file|dir|path)`)
	outputName = regexp.MustCompile(`(?i)^/var/(cache|spool)/|/(logs?|data)/|` +
		`[./_-](log|out|err|pid|lock|db|sqlite3?|rdb|aof|dat|data|state|status|wal|csv|jsonl)(\.\d+)?$`)
	generated = regexp.MustCompile(`^((/var)?/run|/proc|/sys|/dev)/`)

	// etcd and the parts of Kubernetes read these again when they change.
	rereadByEtcd = regexp.MustCompile(`^(peer-)?(client-)?(cert|key|crl)-file$`)
	rereadByKube = regexp.MustCompile(
		`^(tls-(cert|private-key)-file|tls-sni-cert-key|(requestheader-)?client-ca-file|` +
			`(kubelet|proxy)-client-(certificate|cert-file|key|key-file)|etcd-(cert|key)file|authentication-config|` +
			`authorization-config)$`)
)

// A kubelet writes its own kubeconfig when it first joins, and gives up on that after this long.
const kubeletBootstrap = 5 * time.Minute

// mentions lists what may be the paths in a command line and an environment.
func mentions(args []string, env map[string]string) (all []mention) {
	add := func(setting, value string) {
		for part := range strings.SplitSeq(value, ",") {
			all = append(all, mention{setting, strings.TrimPrefix(strings.TrimPrefix(part, "file://"), "@")})
		}
	}
	for i := 1; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch before := args[i-1]; {
		case joined:
			add(strings.TrimLeft(flag, "-"), value)
		case strings.HasPrefix(args[i], "-"):
		case strings.HasPrefix(before, "-") && !strings.Contains(before, "="):
			add(strings.TrimLeft(before, "-"), args[i])
		default:
			add("", args[i])
		}
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if name != "_" && name != "SHELL" && (strings.Contains(env[name], "/") || configSetting.MatchString(name)) {
			add(strings.ReplaceAll(strings.ToLower(strings.TrimPrefix(name, "ETCD_")), "_", "-"), env[name])
		}
	}
	return all
}

// readAtStart reports whether a program can be expected to read a path once, and not to write it.
func (m mention) readAtStart(program string) bool {
	switch {
	case m.path == "" || generated.MatchString(m.path) || m.reread(program):
		return false
	case configSetting.MatchString(m.setting):
		return true
	}
	return !outputSetting.MatchString(m.setting) && (configName.MatchString(m.path) || !outputName.MatchString(m.path))
}

func (m mention) reread(program string) bool {
	return (strings.HasPrefix(program, "etcd") && rereadByEtcd.MatchString(m.setting)) ||
		(strings.HasPrefix(program, "kube-") && rereadByKube.MatchString(m.setting))
}

// settingsFiles is the files of settings that a daemon has, as the host names them.
type settingsFiles struct {
	files       []string
	directories []string             // each file in these is one
	exempt      []string             // it reads these again by itself, or writes them
	since       map[string]time.Time // for a file that it writes while it starts
}

func (a *audit) settingsFiles(ctx context.Context, command []string) (settingsFiles, error) {
	r := settingsFiles{since: map[string]time.Time{}}
	for i, p := range a.processes {
		args, program := p.args, p.program()
		if len(args) == 1 || isLauncher(program) { // it has made a title of its command line, or has one in a word
			args = strings.Fields(strings.Join(args, " "))
		}
		all := mentions(args, p.env)
		if i == 0 {
			all = append(all, mentions(command, nil)...)
		}
		all = append(all, a.inEtcdConfig(ctx, p)...)
		for _, name := range p.writes {
			r.exempt = append(r.exempt, a.onHost(name))
		}
		for _, m := range all {
			name := a.onHost(p.absolute(m.path))
			if !m.readAtStart(program) {
				if m.reread(program) {
					r.exempt = append(r.exempt, name)
				}
				continue
			}
			r.files = append(r.files, name)
			if configSetting.MatchString(m.setting) {
				r.directories = append(r.directories, name)
			}
			if program == "kubelet" && m.setting == "kubeconfig" && flagValue(args, "bootstrap-kubeconfig") != "" {
				r.since[name] = a.started.Add(kubeletBootstrap)
			}
		}
	}
	implied, err := rancherFiles(ctx, a.actual, command, a.processes[0].env)
	r.files = append(r.files, implied...)
	return r, err
}

// inEtcdConfig returns the TLS files that etcd's config file names, under the names of their flags.
func (a *audit) inEtcdConfig(ctx context.Context, p process) (all []mention) {
	etcd := etcdSettings{process: p}
	name := a.onHost(p.absolute(etcd.value("config-file", "")))
	if name == "" || !strings.HasPrefix(p.program(), "etcd") {
		return nil
	}
	etcd.config = a.planned(ctx, name)
	for _, section := range []string{"client-transport-security", "peer-transport-security"} {
		for _, setting := range []string{"trusted-ca-file", "cert-file", "key-file"} {
			all = append(all, mention{setting, etcd.value(setting, section+"."+setting)})
		}
	}
	return all
}

// aboutToBeEdited returns the files that the playbook says the daemon reads, by having it restart on their edit.
func (a *audit) aboutToBeEdited() (names []string) {
	// Kubernetes names in flags all that it reads, and a container sees only what is mounted.
	if slices.ContainsFunc(a.processes, func(p process) bool { return strings.HasPrefix(p.program(), "kube") }) {
		return nil
	}
	for _, write := range a.req.Own.Writes {
		if write.Old.Exists && (a.container == nil || a.container.mounts(write.Old.Path)) {
			names = append(names, write.Old.Path)
		}
	}
	return names
}

// settings finds the files that have changed since the daemon read them.
func (a *audit) settings(ctx context.Context, command []string, scripts []script) error {
	r, err := a.settingsFiles(ctx, command)
	if err != nil {
		return err
	}
	var patterns []string
	for _, dir := range r.directories {
		patterns = append(patterns, files.Literal(dir)+"/*")
	}
	inside, err := files.Glob(ctx, a.actual, patterns...)
	if err != nil {
		return err
	}
	names := slices.Concat(r.files, slices.DeleteFunc(inside, outputName.MatchString), a.aboutToBeEdited())
	for _, s := range scripts {
		names = append(names, s.name)
		r.since[s.name] = a.started
	}
	found, err := statFiles(ctx, a.actual, slices.Compact(slices.Sorted(slices.Values(names))))
	if err != nil {
		return err
	}
	for _, name := range names {
		file, exists := found[name]
		exempt := slices.Contains(r.exempt, name) || slices.Contains(r.exempt, file.real) || writtenBy(scripts, name)
		if !exists || file.isDir || exempt || !a.first(file) {
			continue
		}
		foreign, err := a.isForeign(ctx, file, cmp.Or(r.since[name], a.started.Add(a.reloaded)))
		if err != nil {
			return err
		}
		if foreign {
			a.changedFile(file, "")
		}
	}
	return nil
}

// writtenBy reports whether a wrapper makes a file at each start.
func writtenBy(scripts []script, name string) bool {
	redirection := regexp.MustCompile(`>[ \t]*["']?` + regexp.QuoteMeta(strings.ToValidUTF8(name, "")) + `(["'\s;&]|$)`)
	return slices.ContainsFunc(scripts, func(s script) bool { return redirection.MatchString(s.text) })
}

func (c *Container) mounts(name string) bool {
	for _, source := range c.Mounts {
		source = path.Clean(source)
		if name == source || strings.HasPrefix(name, source+"/") {
			return true
		}
	}
	return false
}
