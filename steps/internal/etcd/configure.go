package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Configure is the step that changes any of a member's settings, and its image in the same write.
type Configure struct {
	Member Member          `arg:"member,required" doc:"The member: one result of an etcd_member block."`
	Edits  map[string]Edit `arg:"edits" doc:"Edits to make, from an etcd_changes or etcd_upgrade block."`
	Image  *ImageEdit      `arg:"image" doc:"Image change to make: the image_edit of an etcd_upgrade block."`
}

// An ImageEdit is a container's new image, and where that goes.
type ImageEdit struct {
	Source Source `json:"source"`
	Old    string `json:"old"`
	New    string `json:"new"`
}

// ConfigureKind defines the step "etcd_configure".
func ConfigureKind() kind.Kind {
	return kind.Kind{
		Name:    "etcd_configure",
		Step:    &Configure{},
		Scope:   kind.Files,
		Summary: "Sets or removes settings of a member, each in the place that the member reads it from.",
		Example: changesExample + `
step "etcd_configure" "settings" {
  hosts  = group.etcd
  member = data.member[host.name]
  edits  = data.changes[host.name].edits
}
`,
	}
}

var _ kind.SettingsEditor = (*Configure)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Configure) EditsSettings() {}

// Plan implements kind.Step.
func (c *Configure) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		var open openFiles
		for _, setting := range slices.Sorted(maps.Keys(c.Edits)) {
			e := c.Edits[setting]
			file, err := open.of(ctx, req.Host, e.Source)
			if err != nil {
				return nil, err
			}
			if err := e.apply(file, setting); err != nil {
				return nil, fmt.Errorf("cannot edit %s in %s: %w", setting, e.Source.File, err)
			}
		}
		if c.Image != nil {
			file, err := open.of(ctx, req.Host, c.Image.Source)
			if err != nil {
				return nil, err
			}
			if err := c.Image.apply(file); err != nil {
				return nil, fmt.Errorf("cannot change the image in %s: %w", c.Image.Source.File, err)
			}
		}
		return open.changed(ctx, req, c.Member)
	})
}

func (e Edit) apply(file *files.Edit, setting string) error {
	written, found, err := e.Source.read(file.Content, setting)
	if err != nil || sameValue(setting, written, e.Value) {
		return err
	}
	change := edit.Change{Key: setting}
	if found {
		change.Before = &written
	}
	if e.Value == "" {
		file.Content, err = e.Source.remove(file.Content, setting)
	} else {
		change.After = &e.Value
		file.Content, err = e.Source.write(file.Content, setting, e.Value)
	}
	file.Keys = append(file.Keys, change)
	return err
}

func (e ImageEdit) apply(file *files.Edit) (err error) {
	content := file.Content
	if e.Source.Format == formatContainer {
		name, _ := json.Marshal(e.New) // a string always has a JSON form
		content, err = e.Source.edit(content, edit.Edits{Set: map[string]json.RawMessage{e.Source.Key: name}})
	} else if imageWord(e.New).Find(content) == nil {
		content, err = e.inUnit(content)
	}
	if err == nil && !bytes.Equal(content, file.Content) {
		file.Content = content
		file.Keys = append(file.Keys, edit.Change{Key: "image", Before: &e.Old, After: &e.New})
	}
	return err
}

// imageWord finds an image on a line that is no comment.
func imageWord(image string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)^([^#\n]*[\s"'=])?` + regexp.QuoteMeta(image) + `([\s"']|$)`)
}

// inUnit replaces each mention, since a unit often pulls its image before it runs it.
func (e ImageEdit) inUnit(content []byte) ([]byte, error) {
	if !imageWord(e.Old).Match(content) {
		return nil, errors.New("it does not name " + e.Old + " in one word. Write that out in ExecStart first")
	}
	return imageWord(e.Old).ReplaceAll(content, []byte("${1}"+e.New+"${2}")), nil
}
