package etcd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// An Edit is a new value of a setting, and where that goes.
type Edit struct {
	Source Source `json:"source"`
	Value  string `json:"value"` // empty to remove it
}

// Changes is the data that finds the places for changes of a member's settings.
type Changes struct {
	Running
	Set    map[string]string `arg:"set" doc:"New values of settings, by flag name."`
	Remove []string          `arg:"remove" doc:"Settings to reset to their defaults."`

	Edits map[string]Edit `out:"edits" doc:"Edits for an etcd_configure step, by setting."`
}

// Running is the arguments of the kinds that look at how a member's process was started.
type Running struct {
	Member   Member   `arg:"member,required" doc:"The member: one result of an etcd_member block."`
	Override Override `arg:"override" doc:"Overrides for the member, as in etcd_member."`
}

// inspect fails unless the member runs.
func (r Running) inspect(ctx context.Context, from kind.Reader) (*installation, error) {
	override := map[string]string{"unit": r.Member.Unit}
	maps.Copy(override, r.Override)
	in, err := inspectInstallation(ctx, from.Other(r.Member.Host), override)
	if err != nil {
		return nil, err
	}
	return in, in.stopped
}

// ChangesKind defines the data "etcd_changes".
func ChangesKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_changes",
		Data: &Changes{},
		Summary: "Finds where each of the given settings of a member is set, or would be set. Refuses changes to " +
			"the member's addresses, certificates and identity, and a quota that the database already exceeds.",
		Example: changesExample,
	}
}

const changesExample = memberExample + `
data "etcd_changes" "changes" {
  hosts  = group.etcd
  member = data.member[host.name]
  set    = { snapshot-count = "5000" }
}
`

var (
	settingName  = regexp.MustCompile(`^[a-z][a-z0-9-]*$`)
	plainValue   = regexp.MustCompile(`^[\w.,:/=@+-]+$`)
	tlsSetting   = regexp.MustCompile(`(cert|key|ca)-file$|auto-tls$`)
	placeSetting = regexp.MustCompile(`^(name|data-dir|wal-dir|config-file|version|help)$`)
)

// refuseForeign names the way to change a setting that a restart alone does not change safely.
func refuseForeign(setting, value string) error {
	switch {
	case !settingName.MatchString(setting):
		return fmt.Errorf("%q is not the name of a setting. Write its flag without the dashes, as in snapshot-count",
			setting)
	case slices.Contains(addressSettings(), setting):
		return fmt.Errorf("%s holds addresses, which peers and certificates must agree on. "+
			"Use etcd-private-ips, or the module etcd-restart-member", setting)
	case tlsSetting.MatchString(setting):
		return fmt.Errorf("%s says whom the member trusts or who it is. Use etcd-rotate-ca or etcd-repair-certs",
			setting)
	case placeSetting.MatchString(setting):
		return fmt.Errorf("with another %s, the member may not find its data. Replace it with etcd-join-member",
			setting)
	case setting == "force-new-cluster" && value != "" && value != "false":
		return errors.New("force-new-cluster would throw the other members out. Use etcd-recover")
	}
	return nil
}

// Read implements kind.Data.
func (c *Changes) Read(ctx context.Context, req kind.Request) error {
	values := map[string]string{}
	for _, setting := range c.Remove {
		values[setting] = ""
	}
	var errs []error
	for _, setting := range slices.Sorted(maps.Keys(c.Set)) {
		if c.Set[setting] == "" || slices.Contains(c.Remove, setting) {
			errs = append(errs, fmt.Errorf("give %s either a value in set, or a place in remove", setting))
		}
		values[setting] = c.Set[setting]
	}
	for _, setting := range slices.Sorted(maps.Keys(values)) {
		errs = append(errs, refuseForeign(setting, values[setting]))
	}
	if err := errors.Join(errs...); err != nil {
		return kind.Permanent(err)
	}
	if quota, changes := values[quotaSetting]; changes {
		if err := c.Member.requireRoomUnder(ctx, req.Host, quota); err != nil {
			return err
		}
	}
	in, err := c.inspect(ctx, req.Host)
	if err != nil {
		return err
	}
	c.Edits, err = in.place(values)
	for _, setting := range c.Remove {
		if _, isSet := c.Edits[setting]; !isSet && err == nil {
			err = c.Member.requireFlag(ctx, req.Host.Other(c.Member.Host), setting)
		}
	}
	return err
}

// requireFlag keeps a misspelt name from passing for a setting that is gone already.
func (m Member) requireFlag(ctx context.Context, host kind.Reader, setting string) error {
	output, err := inProcess(ctx, host, m.Unit, "./exe --"+setting+"=1 --version 2>&1 || :")
	if strings.Contains(output, "flag provided but not defined") {
		return kind.Permanent(fmt.Errorf("this etcd has no setting %s. Correct the name", setting))
	}
	return err
}

const quotaSetting = "quota-backend-bytes"

// quotaOf reads the setting. etcd takes a negative one for none.
func quotaOf(value string) int64 {
	const byDefault = 2 << 30
	quota, _ := strconv.ParseInt(value, 0, 64) // etcd itself refuses what is no number
	return cmp.Or(quota, byDefault)
}

func (m Member) requireRoomUnder(ctx context.Context, from kind.Reader, value string) error {
	status, err := new(Routes).status(ctx, from, m)
	if quota := quotaOf(value); err == nil && quota > 0 && quota <= status.DatabaseSize {
		return kind.Permanent(fmt.Errorf("the database has %d bytes, so with a quota of %d the whole cluster would "+
			"take no writes. Give a larger one, or compact and defragment first", status.DatabaseSize, quota))
	}
	return err
}

// place finds where each of some settings is written. A new one goes beside the member's URLs.
func (in *installation) place(values map[string]string) (map[string]Edit, error) {
	edits := map[string]Edit{}
	for _, setting := range slices.Sorted(maps.Keys(values)) {
		value := values[setting]
		source, found := in.source(setting)
		switch {
		case found && value == "" && in.fillsFlag(setting, source):
			source = in.execStart
		case found:
		case in.value(setting) != "":
			return nil, errNoSource(setting)
		case value == "":
			continue
		default:
			source, found = in.somePlace()
			if !found {
				return nil, errNoSource(clientListeners)
			}
			source = source.beside(setting)
		}
		if source.Format == formatLiteral && value != "" && !plainValue.MatchString(value) {
			return nil, fmt.Errorf("the value of %s cannot be written in %s, which has no quoting for it. "+
				"Edit that by hand, and then restart with no settings", setting, source.File)
		}
		edits[setting] = Edit{source, value}
	}
	return edits, nil
}

// fillsFlag reports whether a source is a variable that the unit puts into a flag, as in --name=${NAME}.
func (in *installation) fillsFlag(setting string, source Source) bool {
	_, isFlag := in.flag(setting)
	return isFlag && source.Variable != "" && !source.Flags
}

// somePlace is that of a setting which nearly every member has.
func (in *installation) somePlace() (Source, bool) {
	for _, setting := range []string{clientListeners, "data-dir", "name"} {
		source, found := in.source(setting)
		if found && in.fillsFlag(setting, source) {
			return in.execStart, true
		}
		if found {
			return source, true
		}
	}
	return Source{}, false
}

func errNoSource(setting string) error {
	return fmt.Errorf("etcd runs with %s, but neither its unit, an environment file of that, nor a flag "+
		"of its container sets it. If a wrapper script reads it from a file: %s", setting,
		overrideHint("environment_file"))
}

func isOn(value string) bool {
	on, _ := strconv.ParseBool(strings.TrimSpace(value)) // etcd refuses any other word
	return on
}
