package etcd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Settings is the step that edits a member's lists of URLs, each where it is
// really set. Keys are flags without their dashes. The order of a list is no difference.
type Settings struct {
	Member Member              `arg:"member,required" doc:"The member: one result of an etcd_member block."`
	Set    map[string][]string `arg:"set" doc:"Complete list of URLs for each setting, by flag name."`
	Add    map[string][]string `arg:"add" doc:"URLs that each setting must contain, by flag name."`
	Remove map[string][]string `arg:"remove" doc:"URLs that each setting must not contain, by flag name."`
}

// SettingsKind defines the step "etcd_settings".
func SettingsKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_settings",
		Step:    &Settings{},
		Scope:   kind.Files,
		Summary: "Edits a member's URL settings, each in the place that the member reads it from.",
		Example: memberExample + `
step "etcd_settings" "listen" {
  hosts  = group.etcd
  member = data.member[host.name]
  add    = { listen-peer-urls = ["https://${hostport(host.vars.private_ip, 2380)}"] }
}
`,
	}
}

var _ kind.SettingsEditor = (*Settings)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Settings) EditsSettings() {}

// Plan implements kind.Step.
func (s *Settings) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	change, err := files.Plan(ctx, req, func() ([]files.Edit, error) {
		names := slices.Concat(slices.Collect(maps.Keys(s.Set)), slices.Collect(maps.Keys(s.Add)),
			slices.Collect(maps.Keys(s.Remove)))
		var open openFiles
		for _, setting := range slices.Compact(slices.Sorted(slices.Values(names))) {
			source, err := s.source(setting)
			if err != nil {
				return nil, kind.Permanent(err)
			}
			file, err := open.of(ctx, req.Host, source)
			if err != nil {
				return nil, err
			}
			if err := s.edit(file, source, setting); err != nil {
				return nil, fmt.Errorf("cannot edit %s in %s: %w", setting, source.File, err)
			}
		}
		return open.changed(ctx, req, s.Member)
	})
	for _, d := range change.Diff {
		if d.Key == "listen-client-urls" && d.Before != nil && d.After != nil {
			change.Warnings = append(change.Warnings,
				s.warnOfClosing(ctx, req, splitList(*d.Before), splitList(*d.After))...)
		}
	}
	return change, err
}

// warnOfClosing says what a reviewer should know if client listeners go.
func (s *Settings) warnOfClosing(ctx context.Context, req kind.Request, before, after []string) (warnings []string) {
	closed := without(before, after)
	// Going forward, a playbook asks before it closes a listener. A rollback asks nothing.
	if req.Direction == kind.Rollback {
		var remaining sockets
		for _, e := range endpoints(after) {
			remaining.listening = append(remaining.listening, e.address)
		}
		for _, url := range closed {
			if e, _ := parseEndpoint(url); !remaining.covers(e.address) {
				warnings = append(warnings, "clients that use "+url+" will lose this member. Point them back first")
			}
		}
		return warnings
	}
	if len(closed) == 0 {
		return nil
	}
	var kept []netip.Addr
	for _, e := range endpoints(after) {
		kept = append(kept, e.address.Addr())
	}
	neighbours, _ := s.Member.neighbours(ctx, req.Host, kept) // a member that is down must be free to be repaired
	for _, neighbour := range neighbours {
		warnings = append(warnings,
			neighbour+", and stays there. To move it too, run again with its unit in the host's vars")
	}
	return warnings
}

var vendorUnit = regexp.MustCompile(`^(/usr)?/lib/systemd/`)

// refusePackaged keeps a run from beginning with an edit that the next upgrade of a package would silently take back.
// cureHost is where the unit must be copied.
func refusePackaged(ctx context.Context, req kind.Request, edits []files.Edit, cureHost string) error {
	for _, file := range edits {
		name := file.Old.Path
		if req.Run != notBegun || !vendorUnit.MatchString(name) {
			continue
		}
		packaged, err := packageManagerOf(ctx, req.Host, name)
		if err != nil {
			return err
		}
		if packaged != "" {
			return kind.Permanent(fmt.Errorf("%s belongs to a package, whose next upgrade would put the old settings "+
				"back. On %s, copy it to /etc/systemd/system, run systemctl daemon-reload, and restart the member",
				name, cureHost))
		}
	}
	return nil
}

func unchanged(file files.Edit) bool { return len(file.Keys) == 0 }

// openFiles is those that a step edits, in which several settings may be.
type openFiles struct {
	names []string
	edits []files.Edit
}

// of returns the edit of a source's file, which holds until the next call.
func (o *openFiles) of(ctx context.Context, host kind.Reader, source Source) (*files.Edit, error) {
	if !slices.Contains(o.names, source.File) {
		file, err := source.open(ctx, host)
		if err != nil {
			return nil, err
		}
		o.names = append(o.names, source.File)
		o.edits = append(o.edits, file)
	}
	return &o.edits[slices.Index(o.names, source.File)], nil
}

// changed returns the edits that change something, unless the member would not come back with them.
func (o *openFiles) changed(ctx context.Context, req kind.Request, m Member) ([]files.Edit, error) {
	edits := slices.DeleteFunc(o.edits, unchanged)
	if len(edits) > 0 && m.Fragile != "" {
		return nil, kind.Permanent(fmt.Errorf("%s cannot be restarted: %s", m.Unit, m.Fragile))
	}
	return edits, refusePackaged(ctx, req, edits, req.Host.Name())
}

func (s *Settings) source(setting string) (Source, error) {
	source, found := s.Member.Sources[setting]
	neighbour, hasNeighbour := s.Member.Sources[clientListeners]
	switch _, set := s.Member.Settings[setting]; {
	case found:
		return source, nil
	case !slices.Contains(addressSettings(), setting):
		return source, fmt.Errorf("%q is not a list of URLs. Choose from: %s", setting,
			strings.Join(addressSettings(), ", "))
	case set:
		return source, errNoSource(setting)
	case hasNeighbour && defaultURL(setting) != "":
		return neighbour.beside(setting), nil
	}
	return source, fmt.Errorf("etcd runs with the default %s, so there is no place to edit. "+
		"Set it beside the other settings first", setting)
}

func (s *Settings) edit(file *files.Edit, source Source, setting string) error {
	written, found, err := source.read(file.Content, setting)
	if err != nil {
		return err
	}
	_, wasSet := s.Member.Settings[setting]
	if !found && (wasSet || defaultURL(setting) == "") {
		return errors.New("it is no longer there")
	}
	old := &written
	if !found {
		written, old = defaultURL(setting), nil
	}
	before := splitList(written)
	if computed(written) {
		before = splitList(s.Member.Settings[setting])
	}
	after := slices.Clone(before)
	if list, ok := s.Set[setting]; ok {
		after = slices.Clone(list)
	}
	for _, item := range s.Add[setting] {
		if !slices.Contains(after, item) {
			after = append(after, item)
		}
	}
	after = slices.DeleteFunc(after, func(item string) bool { return slices.Contains(s.Remove[setting], item) })
	if sameSet(before, after) {
		return nil
	}
	if len(after) == 0 {
		return kind.Permanent(errors.New("the list would be empty"))
	}
	value := strings.Join(after, ",")
	file.Keys = append(file.Keys, edit.Change{Key: setting, Before: old, After: &value})
	if source.Copy != "" {
		file.Keys = append(file.Keys, edit.Change{Key: source.Copy, Before: &written, After: &value})
	}
	file.Content, err = source.write(file.Content, setting, value)
	if err == nil && setting == "listen-metrics-urls" && source.Format == formatContainer {
		return followMetrics(file, before, after)
	}
	return err
}
