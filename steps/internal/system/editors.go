package system

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

var _ kind.Validator = (*Keys)(nil)

// Target is the file that an editing step changes.
type Target struct {
	Path   string `arg:"path,required" doc:"Path of the file. A symbolic link is followed."`
	Create bool   `arg:"create" doc:"Whether to start from an empty file if the file does not exist."`
	Validation
}

// Reads implements kind.FileReader.
func (t *Target) Reads() string { return t.Path }

// An editor returns the edit of a text, less its Old.
type editor func(src []byte) (files.Edit, error)

func (t *Target) plan(ctx context.Context, req kind.Request, apply editor) (kind.Change, error) {
	return files.Plan(ctx, req, func() ([]files.Edit, error) {
		old, err := req.Host.ReadFile(ctx, t.Path)
		if err != nil {
			return nil, err
		}
		edited, err := apply(old.Content)
		switch {
		case err != nil:
			return nil, fmt.Errorf("cannot edit %s: %w", t.Path, err)
		case !old.Exists && !t.Create:
			return nil, fmt.Errorf("cannot edit %s: %w. Check the path, or set create = true", t.Path, fs.ErrNotExist)
		case !old.Exists && len(edited.Content) == 0:
			return nil, nil
		}
		edited.Old = old
		return []files.Edit{edited}, nil
	})
}

// Keys is the arguments that the editors of structured files share.
type Keys struct {
	Target
	Set       map[string]json.RawMessage `arg:"set" doc:"Values to set, by key. null deletes the key."`
	Add       map[string][]string        `arg:"add" doc:"Items that a list must contain, by key."`
	Remove    map[string][]string        `arg:"remove" doc:"Items that a list must not contain, by key."`
	Separator string                     `arg:"separator" doc:"Separator between items, for treating a string value as a list."`
}

func (k *Keys) edits() edit.Edits {
	return edit.Edits{Set: k.Set, Add: k.Add, Remove: k.Remove, Separator: k.Separator}
}

func (k *Keys) editor(format func([]byte, edit.Edits) ([]byte, []edit.Change, error)) editor {
	return func(src []byte) (files.Edit, error) {
		content, keys, err := format(src, k.edits())
		return files.Edit{Content: content, Keys: keys, Asked: files.Asked(k.edits(), keys)}, err
	}
}

// Validate implements kind.Validator.
func (k *Keys) Validate() error { return k.edits().Validate() }

// Env is the step that edits an environment file.
type Env struct {
	Keys
	Syntax edit.Syntax `arg:"syntax" words:"auto systemd shell" doc:"Syntax of the file. auto refuses a line that systemd and a shell read differently."`
}

// EnvKind defines the step "env".
func EnvKind() kind.Kind {
	return kind.Kind{
		Name:    "env",
		Step:    &Env{},
		Scope:   kind.Files,
		Summary: "Edits `NAME=value` lines, and flags inside a value.",
		Example: `step "env" "port" {
  hosts     = group.app
  path      = "/etc/default/app"
  set       = { PORT = 8443, "APP_ARGS[\"--log\"]" = "debug" }
  add       = { PEERS = ["10.0.0.12"] }
  separator = ","
}
`,
	}
}

var _ kind.SettingsEditor = (*Env)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Env) EditsSettings() {}

// Plan implements kind.Step.
func (e *Env) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return e.plan(ctx, req, e.editor(func(src []byte, edits edit.Edits) ([]byte, []edit.Change, error) {
		return edit.Env(src, e.Syntax, edits)
	}))
}

// YAML is the step that edits a YAML or JSON file.
type YAML struct {
	Keys
	Document *edit.Document `arg:"document" doc:"Document to edit, in a file with several: its index from 0, or a map of keys and values that it has."`
}

// YAMLKind defines the step "yaml".
func YAMLKind() kind.Kind {
	return kind.Kind{
		Name:    "yaml",
		Step:    &YAML{},
		Scope:   kind.Files,
		Summary: "Edits YAML or JSON, and flags in a list of arguments.",
		Example: `step "yaml" "config" {
  hosts = group.app
  path  = "/etc/app/config.yaml"
  set   = { "server.port" = 8443 }
  add   = { "server.names" = ["app.example.test"] }
}
`,
	}
}

var _ kind.SettingsEditor = (*YAML)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*YAML) EditsSettings() {}

// Plan implements kind.Step.
func (y *YAML) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return y.plan(ctx, req, y.editor(func(src []byte, edits edit.Edits) ([]byte, []edit.Change, error) {
		if y.Document == nil {
			return edit.YAML(src, edits)
		}
		return edit.YAMLDocument(src, *y.Document, edits)
	}))
}

// Unit is the step that edits a systemd unit file or drop-in.
type Unit struct{ Keys }

// UnitKind defines the step "unit".
func UnitKind() kind.Kind {
	return kind.Kind{
		Name:    "unit",
		Step:    &Unit{},
		Scope:   kind.Files,
		Summary: "Edits a systemd unit file or drop-in. A key without a section is in `[Service]`.",
		Example: `step "unit" "flags" {
  hosts = group.app
  path  = "/etc/systemd/system/app.service"
  set   = { Restart = "always", "ExecStart[\"--port\"]" = 8443 }
}
`,
	}
}

var _ kind.SettingsEditor = (*Unit)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*Unit) EditsSettings() {}

// Plan implements kind.Step.
func (u *Unit) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return u.plan(ctx, req, u.editor(edit.Unit))
}

// INI is the step that edits a file of keys and values, with or without sections.
type INI struct {
	Keys
	Syntax edit.INISyntax `arg:"syntax" words:"auto plain mysql postgresql php php-fpm sysctl sshd" doc:"Syntax of the file. auto chooses by the path or, failing that, refuses a value that programs read differently."`
}

// INIKind defines the step "ini".
func INIKind() kind.Kind {
	return kind.Kind{
		Name:    "ini",
		Step:    &INI{},
		Scope:   kind.Files,
		Summary: "Edits `key = value` lines and their sections, as in `my.cnf`, `postgresql.conf` or `php.ini`.",
		Example: `step "ini" "mysql" {
  hosts = group.app
  path  = "/etc/mysql/my.cnf"
  set   = { "mysqld.max_connections" = 500, "mysqld.skip-name-resolve" = true }
}
`,
	}
}

var _ kind.SettingsEditor = (*INI)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*INI) EditsSettings() {}

// Plan implements kind.Step.
func (i *INI) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return i.plan(ctx, req, i.editor(func(src []byte, edits edit.Edits) ([]byte, []edit.Change, error) {
		return edit.INI(src, i.Syntax.For(i.Path), edits)
	}))
}

// TOML is the step that edits a TOML file.
type TOML struct{ Keys }

// TOMLKind defines the step "toml".
func TOMLKind() kind.Kind {
	return kind.Kind{
		Name:    "toml",
		Step:    &TOML{},
		Scope:   kind.Files,
		Summary: "Edits TOML, and flags in a list of arguments.",
		Example: `step "toml" "containerd" {
  hosts = group.app
  path  = "/etc/containerd/config.toml"
  set   = { "plugins[\"io.containerd.grpc.v1.cri\"].sandbox_image" = "registry.example.test/pause:3.10" }
}
`,
	}
}

var _ kind.SettingsEditor = (*TOML)(nil)

// EditsSettings implements kind.SettingsEditor.
func (*TOML) EditsSettings() {}

// Plan implements kind.Step.
func (t *TOML) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	return t.plan(ctx, req, t.editor(edit.TOML))
}
