package sim_test

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/sim"
	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/engine/kind"
)

// subject is a host under test: a real shell, or the model of one.
type subject struct {
	host.Conn
	t     *testing.T
	dir   string // the engine's
	files string // for other files
	// put writes a file as someone else does.
	put func(name, content string)
	// begin starts a command that runs until end is called.
	begin func(fence host.Fence) (end func())
}

func model(t *testing.T) subject {
	m := sim.NewMachine("id")
	s := subject{Conn: m, t: t, dir: "/var/lib/migrate", files: "/etc", put: m.Put}
	s.begin = func(fence host.Fence) func() { return must(m.Begin(fence))(t) }
	return s
}

func realShell(t *testing.T) subject {
	root := must(filepath.EvalSymlinks(t.TempDir()))(t)
	s := subject{Conn: host.Shell{Transport: &sshconn.Local{Dir: root}}, t: t, dir: root + "/migrate", files: root}
	t.Setenv("MIGRATE_HOST_DIR", s.dir)
	s.put = func(name, content string) {
		// A file's time is coarse, so it takes another inode to be sure of another stamp.
		s.ok(errors.Join(os.WriteFile(name+".new", []byte(content), 0o644), os.Chmod(name+".new", 0o644)))
		s.ok(os.Rename(name+".new", name))
	}
	s.begin = func(fence host.Fence) func() {
		s.ok(syscall.Mkfifo(root+"/pipe", 0o600))
		ended := make(chan error)
		go func() {
			_, _, err := s.Run(t.Context(), fence, kind.Command{Script: "cat pipe"})
			ended <- err
		}()
		pipe := must(os.OpenFile(root+"/pipe", os.O_WRONLY, 0))(t) // which waits for the command
		return func() { s.ok(errors.Join(pipe.Close(), <-ended)) }
	}
	return s
}

// TestConformance holds the model to the behaviour of the shell library. Without that, a simulation proves nothing.
func TestConformance(t *testing.T) {
	cases := map[string]func(subject){
		"commands":                             commands,
		"a write is a compare-and-swap":        compareAndSwap,
		"a write can be traced and undone":     tracesAndUndo,
		"several files are read as each is":    readFiles,
		"stamps":                               stamps,
		"guards are asked together":            guards,
		"a look follows a change":              lookAfterwards,
		"a look follows a claim":               lookAfterClaim,
		"a change can require stamps":          untouched,
		"one run holds a host":                 oneRun,
		"a claim fences the controller before": fencing,
		"a claim waits for running commands":   runningCommands,
		"replicas":                             replicas,
		"identity":                             identity,
		"unclaimed releases":                   unclaimedReleases,
		"releases":                             releases,
		"pruning":                              pruning,
		"private values":                       privateValues,
	}
	for name, run := range cases {
		t.Run(name+"/model", func(t *testing.T) { run(model(t)) })
		t.Run(name+"/shell", func(t *testing.T) { run(realShell(t)) })
	}
}

func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func equal[T any](s subject, what string, got, want T) {
	s.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		s.t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func (s subject) ok(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

func (s subject) runDir(run string) host.RunDir {
	return host.RunDir{Dir: s.dir, Run: run, Host: "h1"}
}

func (s subject) bid(run, token string) host.Claim {
	fence := host.Fence{RunDir: s.runDir(run), Token: token}
	return host.Claim{Fence: fence, FilesKey: "key of " + token, Lock: &host.Lock{Run: run}, Base: "base-of-" + run}
}

func (s subject) claim(run, token string) host.Fence {
	s.t.Helper()
	bid := s.bid(run, token)
	equal(s, "running", must(s.Claim(s.t.Context(), bid))(s.t).Running, nil)
	return bid.Fence
}

// try runs a command that does nothing.
func (s subject) try(fence host.Fence) error {
	_, _, err := s.Run(s.t.Context(), fence, kind.Command{})
	return err
}

func (s subject) run(fence host.Fence, command kind.Command) (string, host.Seen) {
	s.t.Helper()
	output, seen, err := s.Run(s.t.Context(), fence, command)
	s.ok(err)
	return output, seen
}

func (s subject) readAll(names []string) map[string]kind.File {
	s.t.Helper()
	return must(s.Look(s.t.Context(), host.Look{Files: names}))(s.t).Files
}

func (s subject) read(name string) kind.File {
	s.t.Helper()
	return must(s.ReadFile(s.t.Context(), name))(s.t)
}

func (s subject) inspect() host.Inspection {
	s.t.Helper()
	return must(s.Inspect(s.t.Context(), s.runDir("other")))(s.t)
}

func (s subject) release(run string, mode host.ReleaseMode, stands bool) {
	s.t.Helper()
	s.ok(s.Release(s.t.Context(), host.Release{RunDir: s.runDir(run), Mode: mode, Stands: stands}))
}

func commands(s subject) {
	ctx := s.t.Context()
	equal(s, "the greeting", must(s.Greet(ctx))(s.t).Dir, s.dir)
	fence := s.claim("r1", "a-1")
	env := map[string]string{"FILE": s.files + "/out", "CONFIG": s.files + "/config", "TEXT": "it's $1"}
	after := func(script string) string {
		s.run(fence, kind.Command{Script: script, Env: env})
		return must(s.Query(ctx, kind.Command{Script: sim.ReadScript, Env: env}))(s.t)
	}
	equal(s, "no file", after(""), "")
	equal(s, "a write", after(sim.WriteScript), "it's $1")
	equal(s, "a restart with no settings", after(sim.RestartScript), "it's $1\n")
	s.put(env["CONFIG"], "settings")
	equal(s, "a restart", after(sim.RestartScript), "it's $1\nsettings")
	tidy := kind.Command{Script: sim.ReadScript, Env: env, Tidy: true}
	equal(s, "a tidy query", must(s.Query(ctx, tidy))(s.t), "it's $1\nsettings")
	for _, tidy := range []bool{false, true} {
		_, err := s.Query(ctx, kind.Command{Script: "no-such-program", Tidy: tidy})
		exit, _ := errors.AsType[*kind.ExitError](err)
		equal(s, "a failure", exit != nil && exit.Code == 127, true)
	}
}

func compareAndSwap(s subject) {
	fence, name := s.claim("r1", "a-1"), s.files+"/f"
	absent := s.read(name)
	equal(s, "at first it exists", absent.Exists, false)
	create := kind.FileChange{Old: absent, Content: []byte("ours"), Mode: new(uint32(0o640))}
	fence.Then = host.Look{Files: []string{name}}
	written := must(s.WriteFile(s.t.Context(), fence, create))(s.t).Files[name]
	equal(s, "what is read back", written, s.read(name))
	equal(s, "the file", fmt.Sprintf("%s %o %t", written.Content, written.Mode, written.Private), "ours 640 true")

	s.put(name, "theirs")
	for _, stale := range []kind.FileChange{create, {Old: written}, {Old: written, Remove: true}} {
		_, err := s.WriteFile(s.t.Context(), fence, stale)
		equal(s, "a stale write", fmt.Sprint(err), "cannot write "+name+": someone else changed it just now")
		equal(s, "its cause", errors.Is(err, host.ErrChanged), true)
		equal(s, "the content", string(s.read(name).Content), "theirs")
	}
}

func tracesAndUndo(s subject) {
	ctx := s.t.Context()
	fence, name := s.claim("r1", "a-1"), s.files+"/f"
	traces := func() kind.Traces { return must(s.Traces(ctx, fence.RunDir, name, "backup", "made.1"))(s.t) }
	write := func(c kind.FileChange) {
		c.Old = s.read(name)
		must(s.WriteFile(ctx, fence, c))(s.t)
	}
	s.put(name, "old")
	equal(s, "before", traces(), kind.Traces{})
	write(kind.FileChange{Content: []byte("new"), Backup: "backup", Receipt: "made.1"})
	equal(s, "the mode, which it has not named", s.read(name).Mode, 0o644)
	equal(s, "after", traces(), kind.Traces{Made: true, BackedUp: true})
	write(kind.FileChange{Content: []byte("newer"), Backup: "backup"})
	backup := s.read(fence.Path() + "/backup")
	equal(s, "the first backup", fmt.Sprintf("%s %t", backup.Content, backup.Private), "old true")

	_, err := s.WriteFile(ctx, fence, kind.FileChange{Old: s.read(name), Content: []byte("other"), Restore: "backup"})
	equal(s, "a restore of something else fails", err != nil, true)
	write(kind.FileChange{Content: []byte("old"), Restore: "backup"})
	equal(s, "restored", string(s.read(name).Content), "old")
	write(kind.FileChange{Remove: true, Void: "made.1"})
	equal(s, "removed, it exists", s.read(name).Exists, false)
	equal(s, "the receipt stays", traces().Made, false)
}

func stamps(s subject) {
	name := s.files + "/f"
	stamp := func() string { return must(s.Stamps(s.t.Context(), []string{name}))(s.t)[name] }
	equal(s, "no file", []string{stamp(), s.read(name).Stamp}, []string{host.Absent, host.Absent})
	s.put(name, "text")
	first := stamp()
	equal(s, "untouched", stamp(), first)
	s.t.Setenv("TZ", "JST-9")
	equal(s, "in another time zone", stamp(), first)
	equal(s, "as it is read", s.read(name).Stamp, first)
	s.put(name, "text")
	equal(s, "written again, it is the same", stamp() == first, false)
}

func oneRun(s subject) {
	equal(s, "at first it is held", s.inspect().Holder != nil, false)
	s.claim("r1", "a-1")
	_, err := s.Claim(s.t.Context(), s.bid("r2", "b-1"))
	locked, _ := errors.AsType[*host.LockedError](err)
	equal(s, "a second run is refused", locked != nil && locked.Run == "r1", true)
	equal(s, "it can change the host", s.try(s.bid("r2", "b-1").Fence) == nil, false)
	s.release("r2", host.Remember, false)
	equal(s, "the holder", s.inspect().Holder.Run, "r1")
	equal(s, "the plans", s.inspect().Bases, map[string]string{"r1": "base-of-r1"})
}

func fencing(s subject) {
	ctx := s.t.Context()
	first := s.claim("r1", "a-1")
	secondName := s.claim("r1", "a-2")
	equal(s, "a controller's other token", s.try(first), nil)
	again := s.bid("r1", "a-3")
	again.Revoke = "a-1"
	must(s.Claim(ctx, again))(s.t)
	equal(s, "the token that it has revoked", s.try(first), host.ErrFenced)

	takeover := s.bid("r1", "b-1")
	takeover.Lock = nil
	must(s.Claim(ctx, takeover))(s.t)
	equal(s, "the new controller", s.try(takeover.Fence), nil)
	equal(s, "a command of the old", s.try(secondName), host.ErrFenced)
	_, err := s.WriteFile(ctx, secondName, kind.FileChange{Old: s.read(s.files + "/f")})
	equal(s, "its write is fenced", errors.Is(err, host.ErrFenced), true)
	equal(s, "its release", s.Release(ctx, host.Release{RunDir: first.RunDir, Token: "a-2"}), host.ErrFenced)
	equal(s, "the key", must(s.FilesKey(ctx, first.RunDir))(s.t), "key of a-1")
}

func runningCommands(s subject) {
	first := s.claim("r1", "a-1")
	end := s.begin(first)
	bid := s.bid("r1", "b-1")
	bid.Replica.Text = []byte("journal")
	equal(s, "running", len(must(s.Claim(s.t.Context(), bid))(s.t).Running), 1)
	equal(s, "the replica so far", string(must(s.ReadReplica(s.t.Context(), bid.RunDir))(s.t)), "")
	equal(s, "a further command", s.try(first), host.ErrFenced)
	end()
	equal(s, "still running", len(must(s.Claim(s.t.Context(), bid))(s.t).Running), 0)
	equal(s, "the replica", string(must(s.ReadReplica(s.t.Context(), bid.RunDir))(s.t)), "journal")
}

func unclaimedReleases(s subject) {
	fence := s.claim("r1", "a-1")
	end := s.begin(fence)
	equal(s, "beside a command", s.Release(s.t.Context(), host.Release{RunDir: fence.RunDir}), host.ErrBusy)
	equal(s, "it is held", s.inspect().Holder != nil, true)
	end()
	s.release("r1", host.Remember, true)
	equal(s, "afterwards it is held", s.inspect().Holder != nil, false)
	equal(s, "a request that comes late", s.try(fence), host.ErrFenced)
}

func replicas(s subject) {
	ctx := s.t.Context()
	fence := s.claim("r1", "a-1")
	after := func(at int, text string) string {
		fence.Replica = host.Replica{At: at, Text: []byte(text)}
		_ = s.try(fence) // the replica tells
		return string(must(s.ReadReplica(ctx, fence.RunDir))(s.t))
	}
	surveyed := func(dir host.RunDir) string {
		lock, runs, err := s.Survey(ctx, dir)
		s.ok(err)
		return fmt.Sprint(lock.Run, runs)
	}
	equal(s, "with none", surveyed(fence.RunDir), "r1[]")
	equal(s, "the whole", after(0, "one\n"), "one\n")
	equal(s, "more", after(4, "two\n"), "one\ntwo\n")
	equal(s, "nothing", after(0, ""), "one\ntwo\n")
	large := strings.Repeat("it's 100% \\ a line\n", 4000)
	equal(s, "much more", after(8, large) == "one\ntwo\n"+large, true)
	fence.Replica = host.Replica{Text: []byte(large)}
	s.run(fence, about(sim.WriteScript, s.files+"/flag"))
	equal(s, "much before a command", after(0, "") == large && s.read(s.files+"/flag").Exists, true)
	large += large
	again := s.bid("r1", "a-2")
	again.Replica.Text = []byte(large)
	must(s.Claim(ctx, again))(s.t)
	equal(s, "much with a claim", after(0, "") == large, true)
	equal(s, "the whole again", after(0, "1\n"), "1\n")
	equal(s, "with one", surveyed(fence.RunDir), "r1[r1]")
	equal(s, "under another name", surveyed(host.RunDir{Dir: s.dir, Host: "h2"}), "r1[]")

	bid := s.bid("r1", "b-1")
	bid.ReplicaSize = new(1)
	_, err := s.Claim(ctx, bid)
	equal(s, "a claim that has read less", err, host.ErrReplicaMoved)
	equal(s, "such a release", s.Release(ctx, host.Release{RunDir: bid.RunDir, ReplicaSize: new(1)}),
		host.ErrReplicaMoved)
	equal(s, "has fenced nobody", after(2, "2\n"), "1\n2\n")
	bid.ReplicaSize = new(4)
	must(s.Claim(ctx, bid))(s.t)
	equal(s, "a fenced controller's", after(4, "3\n"), "1\n2\n")
}

func identity(s subject) {
	ctx := s.t.Context()
	isStranger := func(err error) bool { return errors.As(err, new(*host.StrangerError)) }
	known := s.bid("r1", "a-1")
	known.Known = true
	_, err := s.Claim(ctx, known)
	equal(s, "unclaimed, it is a stranger", isStranger(err) && isStranger(s.Prove(ctx, known.RunDir)), true)
	equal(s, "it was locked all the same", s.inspect().Holder != nil, false)
	s.claim("r1", "a-1")
	equal(s, "claimed", s.Prove(ctx, known.RunDir), nil)
	known.Host = "h2"
	equal(s, "under another name, it is a stranger", isStranger(s.Prove(ctx, known.RunDir)), true)
}

func releases(s subject) {
	for _, run := range []string{"r1", "r2"} {
		fence := s.claim(run, "a-1")
		s.ok(s.Release(s.t.Context(), host.Release{RunDir: fence.RunDir, Token: fence.Token, Stands: true}))
		equal(s, "the token after a release", s.try(fence), nil)
	}
	equal(s, "standing", s.inspect().Standing, []string{"r1", "r2"})
	s.claim("r1", "b-1")
	s.release("r1", host.Remember, false)
	equal(s, "standing after a rollback", s.inspect().Standing, []string{"r2"})

	s.claim("r3", "a-1")
	s.release("r3", host.Erase, false)
	equal(s, "the plans after an erase", slices.Sorted(maps.Keys(s.inspect().Bases)), []string{"r1", "r2"})

	fence := s.claim("r4", "a-1")
	s.release("r4", host.Revoke, true)
	equal(s, "a revoked run's token", s.try(fence), host.ErrFenced)
	_, err := s.Claim(s.t.Context(), s.bid("r4", "b-1"))
	equal(s, "its next claim", err, host.ErrFenced)
	equal(s, "at last it is held", s.inspect().Holder != nil, false)
}

func pruning(s subject) {
	ctx, dir := s.t.Context(), s.runDir("r1")
	holders := func() []string { return slices.Sorted(maps.Keys(must(s.Holdings(ctx, dir))(s.t))) }
	equal(s, "on a new host", holders(), nil)
	fence := s.claim("r1", "a-1")
	equal(s, "while the run holds the host", s.Prune(ctx, dir), host.ErrHeld)
	equal(s, "its token after that", s.try(fence), nil)
	s.release("r1", host.Remember, true)
	s.claim("r2", "a-1")

	equal(s, "before", holders(), []string{"r1", "r2"})
	s.ok(errors.Join(s.Prune(ctx, dir), s.Prune(ctx, dir), s.Prune(ctx, s.runDir("unknown"))))
	equal(s, "after", holders(), []string{"r2"})
	equal(s, "the plans", slices.Sorted(maps.Keys(s.inspect().Bases)), []string{"r1", "r2"})
	equal(s, "standing", s.inspect().Standing, []string{"r1"})
	equal(s, "its token", s.try(fence), host.ErrFenced)
	equal(s, "its proof", s.Prove(ctx, dir), host.ErrPruned)
	_, err := s.Claim(ctx, s.bid("r1", "b-1"))
	equal(s, "its next claim", err, host.ErrPruned)
}

func privateValues(s subject) {
	ctx, dir := s.t.Context(), s.runDir("r1")
	s.ok(s.PutPrivate(ctx, dir, "name", []byte("value")))
	equal(s, "the value", string(must(s.GetPrivate(ctx, dir, "name"))(s.t)), "value")
	s.release("r1", host.Erase, false)
	_, err := s.GetPrivate(ctx, dir, "name")
	equal(s, "after an erase, it is gone", err != nil, true)
}
