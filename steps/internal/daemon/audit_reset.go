package daemon

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// With these settings, a start of etcd, RKE2 or K3s removes every other member from the cluster.
const (
	resetFlag     = "force-new-cluster"
	resetVariable = "ETCD_FORCE_NEW_CLUSTER"
	rancherReset  = "cluster-reset"
)

var (
	switchedOn = regexp.MustCompile(`(?i)^(1|t|true|y|yes|on)$`)
	// resetText matches a line that sets one, in a script, a manifest or a diff. A comment does not count.
	resetText = regexp.MustCompile(`(?im)^[^#\n]*(-(force-new-cluster|cluster-reset)(["'\s\\]|$)|` +
		`(force.new.cluster|cluster.reset)["']?[=:][ \t]*["']?(1|t|true|y|yes|on)\b)`)
	resetName = regexp.MustCompile(`(?i)force.new.cluster|cluster.reset`)
)

// switchedOnIn reads a flag that takes no separate value.
func switchedOnIn(args []string, name string) (on, set bool) {
	for _, word := range args {
		flag, value, hasValue := strings.Cut(word, "=")
		if flag == "-"+name || flag == "--"+name {
			on = !hasValue || switchedOn.MatchString(value)
			set = true
		}
	}
	return on, set
}

// withoutReset drops the flag from a command line, because taking it out needs no restart.
func withoutReset(args []string) []string {
	return slices.DeleteFunc(slices.Clone(args), func(word string) bool {
		return strings.HasPrefix(strings.TrimLeft(word, "-"), resetFlag)
	})
}

// resets finds a setting with which the next start would expel the other members. args and env are that start's.
func (a *audit) resets(ctx context.Context, args []string, env map[string]string, scripts []script) error {
	where, err := a.rancherReset(ctx, args, env)
	if err != nil {
		return err
	}
	certain := true
	if where == "" {
		etcd, found := a.etcd(ctx, args, env, scripts)
		if !found {
			return nil
		}
		where, certain = etcd.reset(args, env, scripts)
		if where == "" || a.isAlone(ctx, etcd) {
			return nil
		}
	}
	if a.req.Direction == kind.Forward && a.setByRun() {
		return nil
	}
	a.found = append(a.found, kind.Unplanned{
		Kind: forceNewCluster, Subject: a.name, Version: where, Forbidden: certain,
		Problem: fmt.Sprintf("%s has %s, so its next start would remove every other member from the cluster, for good.",
			a.name, where),
		Cure: "Take that setting out. It was meant for one start only.",
	})
	return nil
}

// setByRun reports whether the playbook itself turns the setting on, as a recovery from lost quorum does. Its plan
// shows that.
func (a *audit) setByRun() bool {
	for _, write := range a.req.Own.Writes {
		if resetText.Match(write.Content) && !resetText.Match(write.Old.Content) {
			return true
		}
	}
	changes := slices.Clone(a.req.Own.Planned)
	for _, attempt := range a.req.Own.Attempts {
		if attempt.Direction == kind.Forward {
			changes = append(changes, attempt.Change)
		}
	}
	return slices.ContainsFunc(changes, func(c kind.Change) bool { return slices.ContainsFunc(c.Diff, setsReset) })
}

// setsReset reports whether a difference turns the setting on. Of a text only the changed lines count, so that the
// whole texts of a plan give the same answer as the journal's unified diff.
func setsReset(d kind.Difference) bool {
	if resetName.MatchString(d.Key) {
		return d.After != nil && (*d.After == "" || switchedOn.MatchString(*d.After))
	}
	before, after := d.Texts()
	if d.Key == "" {
		before, after = changedLines(cmp.Or(d.Unified, udiff.Unified("", "", before, after)))
	}
	if d.Private && !resetText.MatchString(d.Given) {
		return false // the journal will have no other text than that
	}
	return resetText.MatchString(after) && !resetText.MatchString(before)
}

// changedLines returns what a unified diff removes and adds.
func changedLines(unified string) (removed, added string) {
	bySign := map[byte]string{}
	for line := range strings.Lines(unified) {
		bySign[line[0]] += line[1:]
	}
	return bySign['-'], bySign['+']
}

// etcdSettings is what etcd is started with. With a config file it ignores the rest.
type etcdSettings struct {
	process
	configFile string
	config     []byte
}

func (e etcdSettings) value(flag, key string) string {
	if e.config != nil {
		value, _, _ := edit.ReadYAML(e.config, key) // etcd does not start on a file that does not parse
		return value
	}
	return cmp.Or(flagValue(e.args, flag), e.env["ETCD_"+strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))])
}

// etcd returns the settings of the daemon's etcd, if it has one: those of the process, with the config file of the next
// start.
func (a *audit) etcd(
	ctx context.Context, args []string, env map[string]string, scripts []script,
) (etcd etcdSettings, found bool) {
	isEtcd := func(name string) bool {
		return strings.HasPrefix(path.Base(strings.TrimPrefix(name, DockerPrefix)), "etcd")
	}
	etcd.process = process{args: args, env: env}
	config := etcd.value("config-file", "")
	_, hasFlag := switchedOnIn(args, resetFlag)
	found = hasFlag || isEtcd(a.name) || (len(args) > 0 && isEtcd(args[0]))
	if a.container != nil && !found { // whose image may supply the program
		found = env[resetVariable] != "" || slices.ContainsFunc(args, isEtcd)
	}
	if a.running != nil {
		if i := slices.IndexFunc(a.processes, func(p process) bool { return isEtcd(p.program()) }); i >= 0 {
			etcd.process = a.processes[i]
			found = true
		}
	}
	if config == "" && len(scripts) > 0 {
		config = etcd.value("config-file", "")
	}
	if found && config != "" {
		etcd.configFile = a.onHost(etcd.absolute(config))
		etcd.config = a.planned(ctx, etcd.configFile)
	}
	return etcd, found
}

var condition = regexp.MustCompile(`(?m)^\s*(if|case)\s`)

// reset says where the next start gets the setting from, or "". It is not certain if a wrapper may leave it out.
func (e etcdSettings) reset(args []string, env map[string]string, scripts []script) (where string, certain bool) {
	on, set := switchedOnIn(args, resetFlag)
	switch {
	case e.config != nil && (switchedOn.MatchString(e.value(resetFlag, resetFlag)) || resetText.Match(e.config)):
		// a key may have capitals
		return resetFlag + " in " + e.configFile, true
	case e.config != nil:
		return "", false
	case on:
		return "--" + resetFlag + " on its command line", true
	case !set && switchedOn.MatchString(env[resetVariable]):
		return resetVariable + " in its environment", true
	}
	hasIt, _ := switchedOnIn(e.args, resetFlag)
	for _, s := range scripts {
		for _, name := range slices.Sorted(maps.Keys(env)) {
			if strings.Contains(s.text, name) && resetText.MatchString(env[name]) {
				return "--" + resetFlag + " in " + name, true
			}
		}
		if resetText.MatchString(s.text) {
			return resetFlag + " in " + cmp.Or(s.name, "its command line"), hasIt || !condition.MatchString(s.text)
		}
	}
	return "", false
}

// isAlone reports whether a running etcd says that its cluster has no other member. The peer port tells that without a
// quorum.
func (a *audit) isAlone(ctx context.Context, etcd etcdSettings) bool {
	if a.running == nil {
		return false
	}
	own := func(flag string) string {
		return a.onHost(etcd.absolute(etcd.value("peer-"+flag, "peer-transport-security."+flag)))
	}
	config, err := dial.Identity{
		ClientCert: own("cert-file"),
		ClientKey:  own("key-file"),
		Insecure:   true,
	}.Config(ctx, a.actual)
	if err != nil {
		return false
	}
	const advertised = "initial-advertise-peer-urls"
	url, _, _ := strings.Cut(cmp.Or(etcd.value(advertised, advertised),
		etcd.value("listen-peer-urls", "listen-peer-urls"), "http://localhost:2380"), ",")
	_, body, err := dial.Get(ctx, a.actual, config, url+"/members", nil)
	var members []json.RawMessage
	return err == nil && json.Unmarshal([]byte(body), &members) == nil && len(members) == 1
}

// distribution is "rke2" or "k3s" for their command lines, and otherwise "".
func distribution(args []string) string {
	if len(args) > 0 && slices.Contains([]string{"rke2", "k3s"}, path.Base(args[0])) {
		return path.Base(args[0])
	}
	return ""
}

// rancherFiles returns the config files that RKE2 or K3s reads without being told to, in their order.
func rancherFiles(ctx context.Context, host kind.Reader, args []string, env map[string]string) ([]string, error) {
	name := distribution(args)
	if name == "" {
		return nil, nil
	}
	dir := "/etc/rancher/" + name
	main := files.Literal(cmp.Or(env[strings.ToUpper(name)+"_CONFIG_FILE"], flagValue(args, "config"),
		flagValue(args, "c"),
		dir+"/config.yaml"))
	return files.Glob(ctx, host, dir+"/registries.yaml", main, main+".d/*.y*ml")
}

// rancherReset says where RKE2 or K3s is told to reset its cluster, or "".
func (a *audit) rancherReset(ctx context.Context, args []string, env map[string]string) (where string, err error) {
	name := distribution(args)
	if name == "" || slices.Contains(args, "agent") {
		return "", nil
	}
	if variable := strings.ToUpper(name) + "_CLUSTER_RESET"; switchedOn.MatchString(env[variable]) {
		where = variable + " in its environment"
	}
	configs, err := rancherFiles(ctx, a.actual, args, env)
	passedOn := ""
	for _, config := range configs {
		text := a.planned(ctx, config)
		if value, set, _ := edit.ReadYAML(text, rancherReset); switchedOn.MatchString(value) {
			where = rancherReset + " in " + config
		} else if set {
			where = ""
		}
		if etcdArgument.Match(text) {
			passedOn = resetFlag + " in " + config
		}
	}
	if on, _ := switchedOnIn(args, rancherReset); on {
		where = "--" + rancherReset + " on its command line"
	}
	if slices.ContainsFunc(args, etcdArgument.MatchString) {
		passedOn = resetFlag + " on its command line"
	}
	return cmp.Or(where, passedOn), err
}

// etcdArgument matches the setting as an item of etcd-arg.
var etcdArgument = regexp.MustCompile(`(?im)^[^#\n]*force-new-cluster(=(1|t|true)\b|["']?[ \t]*($|[,\]]))`)
