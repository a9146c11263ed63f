package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"migrate": controller, "app": serveApp})
}

// TestScript runs the script tests. Their verbs are described in testdata/script/README.md.
func TestScript(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: "../../testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Values[scriptTestKey{}] = &scriptTest{}
			env.Setenv("HOME", env.WorkDir)
			env.Setenv("MIGRATE_FULL", "1")                   // most tests are about all of a plan
			env.Setenv("MIGRATE_VAR_watch_clients", "1s")     // the default would only make the etcd playbooks slower
			return os.Chmod(filepath.Dir(env.WorkDir), 0o711) // or every file of a test would be private
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"hosts":     verb((*scriptTest).hosts),
			"service":   verb((*scriptTest).service),
			"pki":       verb((*scriptTest).pki),
			"aws":       verb((*scriptTest).aws),
			"guarded":   verb((*scriptTest).guarded),
			"on":        verb((*scriptTest).on),
			"exits":     verb((*scriptTest).exits),
			"at":        verb((*scriptTest).at),
			"killed":    verb((*scriptTest).killed),
			"snapshot":  verb((*scriptTest).snapshot),
			"restored":  verb((*scriptTest).restored),
			"untouched": verb((*scriptTest).untouched),
			"locked":    verb((*scriptTest).locked),
		},
	})
}

type scriptTestKey struct{}

// scriptTest is what the verbs of one script share.
type scriptTest struct {
	*testscript.TestScript
	cluster *testCluster
	before  snapshot
	hooks   []hook // for the next controller
}

// verb adapts a method whose error means that the line has failed, or with "!" that it has passed.
func verb(do func(*scriptTest, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		s := ts.Value(scriptTestKey{}).(*scriptTest)
		s.TestScript = ts
		if err := do(s, args); !negated {
			ts.Check(err)
		} else if err == nil {
			ts.Fatalf("unexpected success")
		}
	}
}

func (s *scriptTest) hosts(args []string) (err error) {
	s.cluster, err = startCluster(s.Getenv("WORK"), append([]string{"--hosts"}, args...)...)
	s.Check(err)
	s.Defer(func() {
		if err := s.cluster.close(); err != nil {
			s.Logf("stopping the hosts: %v", err)
		}
	})
	for name, value := range s.cluster.facts {
		s.Setenv(name, value)
	}
	s.Check(s.cluster.furnish(s.MkAbs("each")))
	return s.snapshot(nil)
}

func (s *scriptTest) service([]string) error {
	s.Check(s.cluster.startApp())
	return s.snapshot(nil)
}

func (s *scriptTest) pki([]string) error {
	s.Check(s.cluster.issueCertificates())
	return s.snapshot(nil)
}

func (s *scriptTest) on(args []string) error {
	output, err := s.cluster.run(args[0], strings.Join(args[1:], " "))
	_, _ = s.Stdout().Write([]byte(output))
	return err
}

func (s *scriptTest) at(args []string) error {
	s.hooks = append(s.hooks, hook{Event: args[0], Action: strings.Join(args[1:], " ")})
	return nil
}

func (s *scriptTest) killed(args []string) error {
	s.hooks = append(s.hooks, hook{Event: args[0], Action: kill})
	return s.exits(append([]string{strconv.Itoa(signalled)}, args[1:]...))
}

func (s *scriptTest) exits(args []string) error {
	hooks, err := json.Marshal(s.hooks)
	s.Check(err)
	s.hooks = nil
	s.Setenv(hooksVariable, string(hooks))
	defer s.Setenv(hooksVariable, "")

	code, err := exitCode(s.Exec(args[1], args[2:]...))
	s.Check(err)
	if strings.Contains(s.ReadFile("stderr"), "\ngoroutine ") {
		s.Fatalf("it has panicked") // which exits with 2, as a plan with changes does
	}
	if strconv.Itoa(code) != args[0] {
		s.Fatalf("the exit code is %d, want %s", code, args[0])
	}
	if journal := latestJournal(s.MkAbs(defaultStateDir)); journal != "" {
		s.Setenv("JOURNAL", journal)
		s.Setenv("RUN", filepath.Base(filepath.Dir(journal)))
	}
	return nil
}

// signalled is the exit code of a process that a signal has ended.
const signalled = -1

func exitCode(err error) (int, error) {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode(), nil
	}
	return 0, err
}

func latestJournal(stateDir string) string {
	journals, _ := filepath.Glob(filepath.Join(stateDir, "runs", "*", "journal"))
	return slices.Max(append(journals, ""))
}

func (s *scriptTest) look() snapshot {
	now, err := s.cluster.snapshot()
	s.Check(err)
	return now
}

func (s *scriptTest) snapshot([]string) error {
	s.before = s.look()
	return nil
}

func (s *scriptTest) restored([]string) error { return s.look().sameFiles(s.before) }

func (s *scriptTest) untouched([]string) error { return s.look().sameWrites(s.before) }

func (s *scriptTest) locked(want []string) error {
	got := s.cluster.locked()
	if len(want) == 0 && len(got) == 0 {
		return errors.New("no host is locked")
	}
	if len(want) > 0 && !slices.Equal(got, want) {
		s.Fatalf("the locked hosts are %v, want %v", got, want)
	}
	return nil
}
