package etcd

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/edit"
	"github.com/migrate/migrate/steps/internal/files"
)

// Source is where a setting is written.
type Source struct {
	File   string `json:"file"`   // or a container's name
	Format string `json:"format"` // one of the formats below
	// Variable is the environment variable that holds the setting. If it is empty,
	// the setting is a key of a YAML file or a flag in ExecStart.
	Variable string `json:"variable"`
	Key      string `json:"key"`   // in YAML or a unit, if it is not the setting's own
	Flags    bool   `json:"flags"` // the variable or key holds several flags, and not just this value
	Copy     string `json:"copy"`  // another key that repeats the value
}

const (
	formatYAML  = "yaml"
	formatUnit  = "unit"
	formatEnv   = "env"   // an EnvironmentFile
	formatShell = "shell" // a file that a wrapper script reads

	formatContainer = "container" // a pod's manifest, or the description of a Docker container
	formatList      = "list"      // a list in YAML
	formatLiteral   = "literal"   // NAME=VALUE with no quoting, as docker run takes it in --env-file or after --env
)

// open returns an edit that changes nothing yet.
func (s Source) open(ctx context.Context, host kind.Reader) (files.Edit, error) {
	if s.Format != formatContainer {
		file, err := files.Read(ctx, host, s.File)
		return files.Edit{Old: file, Content: file.Content}, err
	}
	defined, err := daemon.Named(s.File).Define(ctx, host)
	if err != nil {
		return files.Edit{}, err
	}
	return files.Edit{Old: defined.Container.File, Content: defined.Container.Text}, nil
}

// beside returns the place for another setting, next to this one.
func (s Source) beside(setting string) Source {
	s.Copy = ""
	if s.Format == formatLiteral || (s.Variable != "" && !s.Flags) {
		s.Variable = variableFor(setting)
	}
	return s
}

// key is where the editors find a setting.
func (s Source) key(setting string) string {
	key := cmp.Or(s.Key, s.Variable)
	switch {
	case s.Format == formatYAML:
		key = yamlKey(setting)
	case s.Format == formatContainer && s.Variable != "":
		key += "." + s.Variable
	case s.Format == formatUnit && key == "":
		key = "ExecStart"
	case s.Format == formatUnit:
		key = "Environment." + key
	}
	if s.Flags || key == "ExecStart" {
		key += fmt.Sprintf("[%q]", "--"+setting)
	}
	return key
}

func variableFor(setting string) string {
	return "ETCD_" + strings.ToUpper(strings.ReplaceAll(setting, "-", "_"))
}

// yamlKey differs from the flag for the TLS settings, which have sections.
func yamlKey(setting string) string {
	switch name, peer := strings.CutPrefix(setting, "peer-"); {
	case strings.HasSuffix(name, "cert-allowed-hostname") && peer:
		return "peer-transport-security.allowed-hostname"
	case setting == "client-cert-allowed-hostname":
		return "client-transport-security.allowed-hostname"
	case setting == "experimental-snapshot-catchup-entries":
		return "experimental-snapshot-catch-up-entries"
	case setting == "peer-cert-allowed-cn":
		return "peer-transport-security.allowed-cn"
	case peer:
		return "peer-transport-security." + name
	case strings.HasSuffix(name, "-file") || name == "auto-tls" || name == "client-cert-auth":
		return "client-transport-security." + name
	}
	return setting
}

func (s Source) syntax() edit.Syntax {
	if s.Format == formatEnv {
		return "systemd"
	}
	return "auto"
}

// read returns a setting as the file's content has it.
func (s Source) read(content []byte, setting string) (value string, found bool, err error) {
	var variables map[string]string
	switch s.Format {
	case formatLiteral:
		return readLiteral(content, s.Variable)
	case formatYAML, formatContainer:
		if items, isList := s.variableList(content); isList {
			value, found = daemon.ParseEnvironment(strings.Join(items, "\x00"))[s.Variable]
			return value, found, nil
		}
		if s.Format == formatYAML {
			return readConfigFile(content, setting)
		}
		return edit.ReadYAML(content, s.key(setting))
	case formatList:
		items, err := edit.ReadYAMLList(content, s.Key)
		return strings.Join(items, ","), len(items) > 0, err
	case formatUnit:
		var service edit.Service
		service, err = edit.ReadUnit(content)
		if s.Variable == "" {
			value, found = edit.Flag(commandWords(service.ExecStart), "--"+setting)
			return value, found, err
		}
		variables = service.Environment
	default:
		variables, err = edit.ReadEnv(content, s.syntax())
	}
	value, found = variables[s.Variable]
	if s.Flags {
		value, found = edit.Flag(edit.Words(value), "--"+setting)
	}
	return value, found, err
}

// variableList returns a container's variables, if it has them as a list of NAME=VALUE.
func (s Source) variableList(content []byte) ([]string, bool) {
	if s.Format != formatContainer || s.Variable == "" {
		return nil, false
	}
	items, _ := edit.ReadYAMLList(content, s.Key) // a map is none
	return items, len(items) > 0
}

// commandWords looks inside the script of a sh -c.
func commandWords(words []string) []string {
	for i := 1; i < len(words)-1; i++ {
		if strings.HasSuffix(words[0], "sh") && strings.HasPrefix(words[i], "-") &&
			!strings.HasPrefix(words[i], "--") && strings.HasSuffix(words[i], "c") {
			return edit.Words(words[i+1])
		}
	}
	return words
}

// remove returns content without a setting.
func (s Source) remove(content []byte, setting string) ([]byte, error) {
	if s.Format == formatLiteral {
		return s.removeLiteral(content), nil
	}
	edits := edit.Edits{Set: map[string]json.RawMessage{s.key(setting): json.RawMessage("null")}}
	if items, isList := s.variableList(content); isList {
		items = slices.DeleteFunc(items, func(item string) bool { return !strings.HasPrefix(item, s.Variable+"=") })
		edits = edit.Edits{Remove: map[string][]string{s.Key: items}}
	}
	return s.edit(content, edits)
}

// write returns content with a setting changed.
func (s Source) write(content []byte, setting, value string) ([]byte, error) {
	encoded, err := json.Marshal(value)
	if s.Format == formatYAML {
		encoded, err = inConfigFile(setting, value)
	}
	if err != nil {
		return nil, err
	}
	edits := edit.Edits{Set: map[string]json.RawMessage{s.key(setting): encoded}}
	if s.Copy != "" {
		edits.Set[s.Copy] = encoded
	}
	if items, isList := s.variableList(content); isList {
		at := slices.IndexFunc(items, func(item string) bool { return strings.HasPrefix(item, s.Variable+"=") })
		edits = edit.Edits{Add: map[string][]string{s.Key: {s.Variable + "=" + value}}}
		if at >= 0 {
			encoded, _ = json.Marshal(s.Variable + "=" + value) // a string always has a JSON form
			edits = edit.Edits{Set: map[string]json.RawMessage{fmt.Sprintf("%s[%d]", s.Key, at): encoded}}
		}
	}
	switch s.Format {
	case formatLiteral:
		return s.writeLiteral(content, value)
	case formatList:
		old, _ := edit.ReadYAMLList(content, s.Key) // the edit gives any error
		edits = edit.Edits{
			Add:    map[string][]string{s.Key: splitList(value)},
			Remove: map[string][]string{s.Key: without(old, splitList(value))},
		}
	}
	return s.edit(content, edits)
}

func (s Source) edit(content []byte, edits edit.Edits) (_ []byte, err error) {
	switch s.Format {
	case formatYAML, formatContainer, formatList:
		content, _, err = edit.YAML(content, edits)
	case formatUnit:
		content, _, err = edit.Unit(content, edits)
	default:
		content, _, err = edit.Env(content, s.syntax(), edits)
	}
	return content, err
}

// computed reports whether systemd or a shell fills something into a value as written.
func computed(value string) bool {
	return strings.ContainsAny(value, "$%`")
}
