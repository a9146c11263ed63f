package etcd

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/systemd"
)

var (
	// inTheWay matches a unit file or an environment file that says which member to be, or keeps it from starting.
	inTheWay = regexp.MustCompile(`(?m)^\s*(ExecStart\s*=|EnvironmentFile\s*=\s*$|` +
		`ConditionPathExists=(/nonexistent|!.*held-for-recovery)|(Environment\s*=.*)?` +
		`ETCD_(NAME|DATA_DIR|CONFIG_FILE|INITIAL_(CLUSTER|ADVERTISE)|\w*(PEER|CLIENT)_URLS|\w*(CERT|KEY|CA)_FILE))`)
	environmentFile = regexp.MustCompile(`(?m)^\s*EnvironmentFile\s*=\s*-?(/\S+)`)
)

// requireNoOverride refuses a joiner whose own unit files would win over the copies of this installation's. With the
// settings of an earlier life and no data, it would found a cluster with the same ID.
func (in *installation) requireNoOverride(ctx context.Context, joiner kind.Reader) error {
	unit, err := systemd.Show(ctx, joiner, in.Name)
	if err != nil {
		return err
	}
	disk, err := unit.OnDisk(ctx, joiner)
	if err != nil {
		return err
	}
	unread := slices.DeleteFunc(disk.Files, func(name string) bool { return !in.yieldsTo(name) })
	for i := 0; i < len(unread); i++ {
		name := unread[i]
		if _, isCopied := in.contents[name]; isCopied {
			continue
		}
		file, err := joiner.ReadFile(ctx, name)
		if err != nil {
			return err
		}
		if inTheWay.Match(file.Content) {
			return fmt.Errorf("%s would override the settings that it is given, or keep it from starting. "+
				"Move that file away, and run: systemctl daemon-reload", name)
		}
		for _, match := range environmentFile.FindAllSubmatch(file.Content, -1) {
			if named := string(match[1]); !slices.Contains(unread, named) {
				unread = append(unread, named)
			}
		}
	}
	return nil
}

// yieldsTo reports whether systemd would read a joiner's file beside or before the copy of this installation's unit.
func (in *installation) yieldsTo(name string) bool {
	isLocal := func(file string) bool { return strings.Contains(file, "/etc/systemd/") }
	return strings.HasSuffix(name, ".conf") || (isLocal(name) && !isLocal(cmp.Or(in.UnitFiles...)))
}
