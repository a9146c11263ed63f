package sim_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/sim"
	"github.com/migrate/migrate/engine/kind"
)

func readFiles(s subject) {
	names := []string{s.files + "/it's", s.files + "/absent", s.files + "/empty"}
	s.put(names[0], "ends as an answer does\x000")
	s.put(names[2], "")
	files := s.readAll(names)
	for _, name := range names {
		equal(s, name, files[name], s.read(name))
	}
}

func TestReadFilesLeavesOutWhatItCannotGiveWhole(t *testing.T) {
	s := realShell(t)
	s.put(s.files+"/large", strings.Repeat("x", 1<<20))
	s.put(s.files+"/small", "x")
	names := []string{s.files + "/large", s.files, s.files + "/small/below", s.files + "/small"}
	files := s.readAll(names)
	equal(s, "the files", slices.Collect(maps.Keys(files)), names[3:])

	// The size of this one says nothing, so the contents cannot be told apart.
	files = s.readAll([]string{"/proc/version", s.files + "/small"})
	equal(s, "beside a file of the kernel's, the files", len(files), 0)
}

func TestReadFilesGivesNoFileTheBytesOfAnother(t *testing.T) {
	s := realShell(t)
	s.put(s.files+"/a", "12345")
	s.put(s.files+"/b", "678")
	const changesBoth = "#!/bin/sh\nprintf 123 >a; printf 45678 >b; PATH=${PATH#*:}; exec head \"$@\"\n"
	s.ok(os.WriteFile(s.files+"/head", []byte(changesBoth), 0o755))
	t.Setenv("PATH", s.files+":"+os.Getenv("PATH"))
	files := s.readAll([]string{s.files + "/a", s.files + "/b"})
	equal(s, "the files", len(files), 0)
}

func TestReadFilesFollowsEachPathFromTheStart(t *testing.T) {
	s := realShell(t)
	s.ok(os.Mkdir(s.files+"/closed", 0o700))
	s.put(s.files+"/closed/file", "inside")
	s.put(s.files+"/file", "outside")
	names := []string{"./closed/file", "./file", "./closed/no/such", "/no-such"}
	files := s.readAll(names)
	for _, name := range names {
		equal(s, name, files[name], s.read(name))
	}
}

func about(script, name string) kind.Command {
	return kind.Command{Script: script, Env: map[string]string{"FILE": name, "TEXT": "set"}}
}

func guards(s subject) {
	set, unset := s.files+"/it's set", s.files+"/unset"
	s.put(set, "x")
	look := host.Look{
		Guards: []kind.Command{about(sim.GuardScript, unset), {Script: "no-such-program"}, about(sim.GuardScript, set)},
		Files:  []string{set},
	}
	seen := must(s.Look(s.t.Context(), look))(s.t)
	equal(s, "the statuses", seen.Statuses, []int{1, 127, 0})
	equal(s, "the file", seen.Files[set], s.read(set))
}

func lookAfterwards(s subject) {
	fence, flag, other := s.claim("r1", "a-1"), s.files+"/flag", s.files+"/other"
	s.put(other, "ends in line breaks\n\n")
	names := []string{flag, other, s.files + "/absent"}
	fence.Then = host.Look{Guards: []kind.Command{about(sim.GuardScript, flag)}, Stamps: names, Files: names}
	output, seen := s.run(fence, about(sim.GuardedScript, flag))
	equal(s, "the output", output, "")
	equal(s, "the guard", seen.Statuses, []int{0})
	equal(s, "the stamps", seen.Stamps, must(s.Stamps(s.t.Context(), names))(s.t))
	equal(s, "the files", seen.Files, s.readAll(names))
	equal(s, "their number", len(seen.Files), len(names))

	output, _ = s.run(fence, about(sim.GuardedScript, flag))
	equal(s, "the output of work that is done", output, sim.Needless)
	_, seen, _ = s.Run(s.t.Context(), fence, kind.Command{Script: "no-such-program"})
	equal(s, "after a failure", seen, host.Seen{})
}

func lookAfterClaim(s subject) {
	ctx, name := s.t.Context(), s.files+"/f"
	s.put(name, "text")
	s.claim("r1", "a-1")
	equal(s, "the greeting's holder", must(s.Greet(ctx))(s.t).Inspection.Holder.Run, "r1")
	s.release("r1", host.Remember, true)
	equal(s, "the greeting's inspection", *must(s.Greet(ctx))(s.t).Inspection, s.inspect())

	bid := s.bid("r2", "b-1")
	bid.Then = host.Look{Files: []string{name}}
	claimed := must(s.Claim(ctx, bid))(s.t)
	equal(s, "the key", claimed.FilesKey, "key of b-1")
	equal(s, "the inspection", *claimed.Inspection, s.inspect())
	equal(s, "the file", claimed.Seen.Files[name], s.read(name))
}

func untouched(s subject) {
	ctx := s.t.Context()
	fence, present, absent := s.claim("r1", "a-1"), s.files+"/present", s.files+"/absent"
	s.put(present, "text")
	for _, name := range []string{present, absent} {
		fence.Untouched = must(s.Stamps(ctx, []string{present, absent}))(s.t)
		equal(s, "with the same stamps", s.try(fence), nil)
		s.put(name, "text")
		_, _, err := s.Run(ctx, fence, about(sim.WriteScript, s.files+"/flag"))
		equal(s, "after a write of "+name, errors.Is(err, host.ErrTouched), true)
		equal(s, "the command has run", s.read(s.files+"/flag").Exists, false)
	}
}

func TestAGuardAfterACommandGetsNothingFromIt(t *testing.T) {
	s := realShell(t)
	t.Setenv("TZ", "JST-9")
	fence := s.claim("r1", "a-1")
	fence.Then.Guards = []kind.Command{{Script: `[ "$TZ $PWD ${LEFT-}" = "JST-9 ` + s.files + ` " ]`}}
	output, seen := s.run(fence, kind.Command{Script: "cd / && export LEFT=behind && printf own && exit"})
	equal(s, "the output", output, "own")
	equal(s, "after the command", seen.Statuses, []int{0})
	equal(s, "by itself", must(s.Look(t.Context(), fence.Then))(t).Statuses, []int{0})
}

func TestACommandHasNoFunctionOfTheLibrary(t *testing.T) {
	s := realShell(t)
	const names = "sum digest describe stamps neutral refuse identify keep room leave turn_away"
	output, _ := s.run(s.claim("r1", "a-1"), kind.Command{Script: "type " + names + " 2>&1 || true"})
	equal(s, "it has one", strings.Contains(output, "function"), false)
}
