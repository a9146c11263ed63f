package systemd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// Disk is a unit's files as systemd would find them at its next reload.
type Disk struct {
	Files       []string // the unit file, then its drop-ins
	Directories []string // where its drop-ins may be, whether those exist or not
	// Outdated says that systemd wants a reload for every unit, which is how 255 and later take an enable or a disable.
	Outdated bool
}

// init.scope has no files, so it needs a reload only if every unit does.
const diskScript = `set -e
systemctl show --property=NeedDaemonReload -- init.scope
manager=$(systemctl show --property=Version,UnitPath)
printf '%s\n' "$manager"
set -f
for dir in $(printf '%s\n' "$manager" | sed -n 's/^UnitPath=//p'); do
	for name in $NAMES; do
		[ ! -f "$dir/$name" ] || printf 'File=%s\n' "$dir/$name"
		set +f
		for file in "$dir/$name.d"/*.conf; do
			[ ! -e "$file" ] || printf 'DropIn=%s\n' "$file"
		done
		set -f
	done
done`

// OnDisk looks for the unit's files. NeedDaemonReload does not tell of a first drop-in before systemd 257,
// nor of a unit file that overrides the loaded one.
func (u Unit) OnDisk(ctx context.Context, host kind.Reader) (Disk, error) {
	own, shared := u.dropInNames()
	command := kind.Command{
		Script: diskScript,
		Env:    map[string]string{"NAMES": strings.Join(slices.Concat(own, shared), " ")},
		Tidy:   true,
	}
	output, err := host.Query(ctx, command)
	if err != nil {
		return Disk{}, fmt.Errorf("cannot look for the files of %s: %w", u.Name, err)
	}
	values := parse(output)
	names := own
	if version(values.last("Version")) >= firstWithSharedDropIns {
		names = slices.Concat(own, shared)
	}
	disk := Disk{Outdated: values.last("NeedDaemonReload") == "yes"}
	for _, dir := range strings.Fields(values.last("UnitPath")) {
		for _, name := range names {
			disk.Directories = append(disk.Directories, path.Join(dir, name+".d"))
		}
	}

	// Of several drop-ins with one name, the loaded one stands unless another in the unit's own directories comes
	// first.
	chosen := map[string]string{}
	for _, file := range values["DropIn"] {
		_, taken := chosen[path.Base(file)]
		if !taken && (slices.Contains(disk.Directories, path.Dir(file)) || slices.Contains(u.Files, file)) {
			chosen[path.Base(file)] = file
		}
	}
	for _, file := range values["DropIn"] {
		rival := chosen[path.Base(file)]
		if slices.Contains(u.Files, file) && path.Base(path.Dir(rival)) != path.Base(path.Dir(file)) {
			chosen[path.Base(file)] = file
		}
	}
	for _, file := range chosen {
		disk.Files = append(disk.Files, file)
	}
	slices.SortFunc(disk.Files, func(a, b string) int { return strings.Compare(path.Base(a), path.Base(b)) })
	if fragment := u.fragment(values["File"]); fragment != "" {
		disk.Files = slices.Insert(disk.Files, 0, fragment)
	}
	return disk, nil
}

// DropInFolder returns where an administrator's drop-ins for a unit go. name is in full.
func DropInFolder(ctx context.Context, host kind.Reader, name string) (string, error) {
	const usual = "/etc/systemd/system"
	output, err := host.Query(ctx, kind.Command{Script: "systemctl show --property=UnitPath", Tidy: true})
	for _, dir := range parse(output).words("UnitPath") {
		if strings.HasSuffix(dir, usual) {
			return path.Join(dir, name+".d"), nil
		}
	}
	return "", cmp.Or(err, errors.New("systemd reads no units from "+usual))
}

const firstWithSharedDropIns = 246

// fragment chooses among the files with the unit's name, which come in the order of their rank.
func (u Unit) fragment(found []string) string {
	if len(u.Files) == 0 {
		return append(found, "")[0]
	}
	loaded := u.Files[0]
	i := slices.Index(found, loaded)
	if i > 0 && path.Base(found[0]) == path.Base(loaded) &&
		strings.HasPrefix(found[0], "/etc/") {
		return found[0]
	}
	return loaded
}

// dropInNames returns the names whose directories hold drop-ins for this unit: its own, and those of a prefix or of its
// type.
func (u Unit) dropInNames() (own, shared []string) {
	own = slices.Clone(u.Names)
	if !slices.Contains(own, u.Name) {
		own = slices.Insert(own, 0, u.Name)
	}
	suffix := path.Ext(u.Name)
	stem, _, instance := strings.Cut(strings.TrimSuffix(u.Name, suffix), "@")
	if instance {
		own = append(own, stem+"@"+suffix)
	}
	for i := len(stem) - 2; i > 0; i-- {
		if stem[i] == '-' {
			shared = append(shared, stem[:i+1]+suffix)
		}
	}
	return own, append(shared, strings.TrimPrefix(suffix, "."))
}

// version reads the number in a text such as "systemd 219" or "252.38-1".
func version(text string) int {
	digits := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	number, _ := strconv.Atoi(append(digits, "")[0])
	return number
}

// Unloaded lists the files that systemd has yet to take in, or to let go of.
func (u Unit) Unloaded(disk Disk) (names []string) {
	for _, name := range disk.Files {
		if !slices.Contains(u.Files, name) {
			names = append(names, name)
		}
	}
	for i, name := range u.Files {
		if i > 0 && !slices.Contains(disk.Files, name) && slices.Contains(disk.Directories, path.Dir(name)) {
			names = append(names, name)
		}
	}
	return names
}
