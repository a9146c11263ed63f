package tree

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/files"
	"github.com/migrate/migrate/steps/internal/undo"
)

// Mount is the step that mounts a file system, now and at boot, or unmounts it.
type Mount struct {
	Path    string   `arg:"path,required" doc:"Path of the mount point. It is created if missing, and must be empty."`
	Source  string   `arg:"source" doc:"Source in the form that mount takes: a device, UUID=..., LABEL=..., a network share, or a directory to bind."`
	Type    string   `arg:"type" doc:"Type of the file system."`
	Options []string `arg:"options" doc:"Mount options, such as noatime or bind."`
	Absent  bool     `arg:"absent" doc:"Whether to unmount the file system, and remove its fstab entry."`
	Fstab   string   `arg:"fstab" doc:"Path of the fstab file that mounts the file system at boot. If empty, no entry is written."`

	seen map[string]string
}

// MountKind defines the step "mount".
func MountKind() kind.Kind {
	return kind.Kind{
		Name:    "mount",
		Step:    &Mount{Type: "auto", Fstab: "/etc/fstab"},
		Scope:   kind.WholeHost,
		OneOf:   [][]string{{"source", "absent"}},
		Summary: "Mounts a file system and, once that has worked, adds it to fstab. Never formats a device.",
		Example: `step "mount" "data" {
  hosts   = group.app
  path    = "/mnt/data"
  source  = "LABEL=data"
  type    = "ext4"
  options = ["noatime", "nofail"]
}
`,
	}
}

var _ kind.Validator = (*Mount)(nil)

// Validate implements kind.Validator.
func (m *Mount) Validate() error {
	switch {
	case m.Source == "" && !m.Absent:
		return errors.New("give a source, or set absent = true")
	case !path.IsAbs(m.Path):
		return errors.New("give the mount point as an absolute path")
	case strings.ContainsAny(m.Source+m.Type+m.options(), "\n\x00"):
		return errors.New("the source, the type or an option has a line break. Remove it")
	}
	return checkPath(m.Path)
}

func (m *Mount) options() string {
	return cmp.Or(strings.Join(m.Options, ","), "defaults")
}

// Plan implements kind.Step.
func (m *Mount) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	if err := m.Validate(); err != nil {
		return kind.Change{}, kind.Permanent(err)
	}
	now, err := undo.Plan[Mounted](ctx, req, "the mount at "+m.Path, m)
	if err != nil || m.Fstab == "" {
		return now, err
	}
	atBoot, err := files.Plan(ctx, req, func() ([]files.Edit, error) { return m.editFstab(ctx, req.Host) })
	if req.Direction == kind.Forward && m.Absent && atBoot.Pending && m.seen["type"] != "tmpfs" {
		now.Irreversible = false // the entry says how to mount it again
	}
	if req.Direction == kind.Forward && !m.Absent && atBoot.Pending && m.seen["source"] != "" {
		atBoot.Warnings = []string{m.Path + " is mounted already, so options other than " +
			strings.Join(knownFlags, ", ") + " take effect only when it is next mounted"}
	}
	return undo.Together(req, now, atBoot), err
}

// Mounted is the state of a mount point.
type Mounted struct {
	Source  string `json:"source,omitempty"`
	Flags   string `json:"flags,omitempty"`   // those of knownFlags that it has
	Missing string `json:"missing,omitempty"` // the outermost directory that does not exist
	// ReadOnly is for the file system itself, in all its mounts. A flag is for one.
	ReadOnly bool `json:"read_only,omitempty"`
}

// knownFlags are the options that the kernel reports as they were given.
var knownFlags = []string{"ro", "nosuid", "nodev", "noexec", "noatime"}

func flagsIn(options string) string {
	given := strings.Split(options, ",")
	return strings.Join(slices.DeleteFunc(slices.Clone(knownFlags), func(flag string) bool {
		return !slices.Contains(given, flag)
	}), ",")
}

//go:embed mount_look.sh
var mountLookScript string

// Look implements undo.Setting.
func (m *Mount) Look(ctx context.Context, req kind.Request) (Mounted, error) {
	env := map[string]string{"NODE": path.Clean(m.Path), "SOURCE": m.Source}
	output, err := req.Host.Query(ctx, script(mountLookScript, env))
	m.seen = answers(output)
	now := Mounted{Source: m.seen["source"], Missing: m.seen["missing"], ReadOnly: m.seen["all_mounts"] == "ro"}
	now.Flags = flagsIn(m.seen["options"] + "," + m.seen["all_mounts"])
	return now, err
}

// Want implements undo.Setting. It takes no flag away, because a bind mount inherits some.
func (m *Mount) Want(now Mounted) (Mounted, error) {
	switch {
	case m.Absent:
		return Mounted{}, nil
	case now.Source != "" && now.Source != m.Source:
		return now, notYet(fmt.Sprintf("%s is mounted at %s. Unmount it in an earlier step, with absent = true",
			now.Source, m.Path))
	case now.Source == "" && m.seen["full"] != "":
		return now, notYet(fmt.Sprintf("%s is not an empty directory, and a mount would hide what it holds. "+
			"Move that in an earlier step, with move_directory", m.Path))
	}
	kept := now.Flags
	if slices.Contains(m.Options, "rw") {
		kept = strings.TrimPrefix(kept, "ro")
		now.ReadOnly = false
	}
	return Mounted{Source: m.Source, Flags: flagsIn(kept + "," + m.options()), ReadOnly: now.ReadOnly}, nil
}

const (
	mountScript = `(umask 022 && mkdir -p "$NODE")
mount -t "$TYPE" -o "$OPTIONS" -- "$SOURCE" "$NODE"`
	remountScript    = `mount -o "remount,$OPTIONS" -- "$NODE"`
	mountAgainScript = `mount -T "$FSTAB" -- "$NODE"`
	unmountScript    = `umount -- "$NODE" || fail "stop whatever uses $NODE in an earlier step"
`
	tidyScript = `remove_parents "$NODE/." "$MISSING"`
)

// Move implements undo.Setting.
func (m *Mount) Move(req kind.Request, _ string, from, to Mounted) kind.Change {
	var diff undo.Differences
	diff.Add(m.Path, "(source)", from.Source, to.Source)
	if from.Source == to.Source {
		diff.Add(m.Path, "(flags)", from.Flags, to.Flags)
	}
	env := map[string]string{
		"NODE": path.Clean(m.Path), "SOURCE": m.Source, "TYPE": m.Type, "OPTIONS": m.options(),
		"FSTAB": m.Fstab, "MISSING": to.Missing,
	}
	change := kind.Change{Diff: diff, Summary: "mount " + to.Source + " at " + m.Path}
	text := tidyScript
	switch {
	case len(diff) == 0:
	case to.Source == "":
		change.Summary = "unmount " + m.Path
		change.Irreversible = req.Direction == kind.Forward
		text = unmountScript + tidyScript
	case from.Source != "":
		change.Summary = "remount " + m.Path
		env["OPTIONS"] = strings.TrimSuffix("bind,rw,suid,dev,exec,relatime,"+to.Flags, ",")
		text = remountScript
		if from.ReadOnly != to.ReadOnly {
			env["OPTIONS"] = strings.TrimPrefix(env["OPTIONS"], "bind,")
		}
	case m.Absent:
		text = mountAgainScript
	default:
		text = mountScript
	}
	change.Work = []kind.Operation{script(text, env)}
	return change
}
