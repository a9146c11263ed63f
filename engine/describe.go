package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/functions"
	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/playbook"
	"github.com/migrate/migrate/engine/internal/schema"
	"github.com/migrate/migrate/engine/internal/task"
	"github.com/migrate/migrate/engine/plan"
)

// Summary introduces a bundled playbook.
type Summary struct {
	Name        string
	Description string
}

// List describes the bundled playbooks.
func (e *Engine) List() ([]Summary, error) {
	topics, err := e.bundledTopics()
	var all []Summary
	for _, topic := range topics {
		all = append(all, Summary{Name: topic.Name, Description: topic.Summary})
	}
	return all, err
}

// Topic explains a playbook, a kind or a function. In its prose, backticks mark code.
type Topic struct {
	Family  string `json:"family"` // playbook, step, check, data or function
	Name    string `json:"name"`
	Subject string `json:"subject,omitempty"` // what it is filed under
	Summary string `json:"summary,omitempty"`
	// Example is HCL, or for a playbook a command.
	Example string `json:"example,omitempty"`

	Signature string `json:"signature,omitempty"` // of a function
	Result    string `json:"result,omitempty"`    // of a function's example

	Inputs      []Field    `json:"inputs,omitempty"` // arguments or variables
	OneOf       [][]string `json:"one_of,omitempty"` // sets of arguments, each of which needs exactly one
	Outputs     []Field    `json:"outputs,omitempty"`
	Groups      []Field    `json:"groups,omitempty"`
	Checkpoints []Field    `json:"checkpoints,omitempty"`
}

// Field is one named part of a [Topic].
type Field struct {
	Name        string `json:"name"`
	Type        string `json:"type,omitempty"`
	Required    bool   `json:"required,omitempty"`
	Default     string `json:"default,omitempty"` // as HCL
	Description string `json:"description,omitempty"`
}

func (e *Engine) bundledTopics() (topics []Topic, err error) {
	for _, name := range e.finder().Names() {
		source, err := e.finder().ReadBundled(name)
		if err != nil {
			return nil, err
		}
		topic, err := e.playbookTopic(name, playbook.Sources{"": source})
		if err != nil {
			return nil, err
		}
		topics = append(topics, topic)
	}
	return topics, nil
}

// Topics explains every bundled playbook, kind and function.
func (e *Engine) Topics() ([]Topic, error) {
	topics, err := e.bundledTopics()
	if err != nil {
		return nil, err
	}
	c, err := task.NewCatalog(e.Kinds)
	if err != nil {
		return nil, err
	}
	for _, kind := range e.Kinds {
		known := c.Language[task.FamilyOf(kind)][kind.Name]
		if !kind.BuiltIn || known.Hides == nil {
			topics = append(topics, kindTopic(kind, known.Spec))
		}
	}
	entries, err := functions.Manual()
	for _, f := range entries {
		topics = append(topics, Topic{
			Family:    "function",
			Name:      f.Name,
			Subject:   f.Subject,
			Summary:   f.Summary,
			Signature: f.Signature,
			Example:   f.Example,
			Result:    f.Result,
		})
	}
	return topics, err
}

// Describe returns the topics with a name, which may be narrowed as in "step.file", or else that of the playbook at
// that path.
func (e *Engine) Describe(name string) ([]Topic, error) {
	topics, err := e.Topics()
	if err != nil {
		return nil, err
	}
	var names []string
	narrowed := strings.NewReplacer("gate.", "check.", "watch.", "check.").Replace(name)
	topics = slices.DeleteFunc(topics, func(t Topic) bool {
		names = append(names, t.Name)
		// Of a bundled playbook and a folder with its name, the one that plan would take is found below.
		return (t.Name != name || t.Family == "playbook") && t.Family+"."+t.Name != narrowed
	})
	if len(topics) > 0 {
		return topics, nil
	}
	sources, err := e.sourcesAt(name)
	if err != nil && !strings.ContainsAny(name, "/.") {
		suggestion := hcltext.Suggest(name, names)
		return nil, fmt.Errorf("no playbook, kind or function is named %q.%s To see them all: migrate describe\n"+
			"Blocks such as rolling, and arguments such as when, are in docs/writing-playbooks.md", name, suggestion)
	}
	if err != nil {
		return nil, err
	}
	topic, err := e.playbookTopic(name, sources)
	return []Topic{topic}, err
}

// sourcesAt reads a playbook, or that of a saved plan.
func (e *Engine) sourcesAt(name string) (playbook.Sources, error) {
	if p, err := plan.Read(name); err == nil {
		return p.Saved().Setup.Sources, nil
	}
	source, err := e.finder().Find(name)
	return playbook.Sources{"": source}, err
}

func kindTopic(kind Kind, spec *schema.Spec) Topic {
	topic := Topic{
		Family:  string(task.FamilyOf(kind)),
		Name:    kind.Name,
		Subject: kind.Subject,
		Summary: kind.Summary,
		Example: kind.Example,
		OneOf:   kind.OneOf,
	}
	for _, f := range spec.Arguments {
		field := Field{Name: f.Name, Type: typeName(f.Type), Required: f.Required, Description: f.Doc}
		if value, has := spec.Default(f); has {
			field.Default = hcltext.Literal(value)
		}
		if len(f.Words) > 0 {
			field.Type = `"` + strings.Join(f.Words, `", "`) + `"`
		}
		topic.Inputs = append(topic.Inputs, field)
	}
	if kind.Restarts {
		topic.Inputs = append(topic.Inputs, Field{
			Name:        "restart_on",
			Type:        "list(step)",
			Description: "Steps whose edits trigger this step. They must come directly before it.",
		})
	}
	for _, f := range spec.Outputs {
		topic.Outputs = append(topic.Outputs, Field{Name: f.Name, Type: typeName(f.Type), Description: f.Doc})
	}
	return topic
}

// typeName leaves out the attributes of an object, which a description does better.
func typeName(ty cty.Type) string {
	switch {
	case ty.IsObjectType():
		return "object"
	case ty.IsListType():
		return "list(" + typeName(ty.ElementType()) + ")"
	case ty.IsMapType():
		return "map(" + typeName(ty.ElementType()) + ")"
	}
	return typeexpr.TypeString(ty)
}

func (e *Engine) playbookTopic(name string, sources playbook.Sources) (Topic, error) {
	loader, err := e.newLoader(nil)
	if err != nil {
		return Topic{}, err
	}
	loader.Setup.Sources = sources
	if diags := loader.Parse(); diags.HasErrors() {
		return Topic{}, loader.Reporter.Error(diags)
	}
	root := loader.Program.Root
	topic := Topic{
		Family:  "playbook",
		Name:    name,
		Subject: "Playbooks",
		Summary: root.Description,
		Example: "migrate plan " + name + " -i INVENTORY",
	}
	asWritten := func(a, b *playbook.Variable) int {
		return cmp.Or(strings.Compare(a.Range.Filename, b.Range.Filename), a.Range.Start.Byte-b.Range.Start.Byte)
	}
	for _, v := range slices.SortedFunc(maps.Values(root.Variables), asWritten) {
		field := Field{Name: v.Name, Type: typeName(v.Type()), Required: v.Required(), Description: v.Description}
		if value, has := v.Default(); has && !v.Sensitive {
			field.Default = hcltext.Literal(value)
		}
		topic.Inputs = append(topic.Inputs, field)
		if v.Required() {
			form := " --var %s=%s"
			if ty := v.Type(); ty.IsListType() || ty.IsSetType() {
				form = ` --var '%s=["%s"]'`
			} else if ty.IsMapType() || ty.IsObjectType() {
				form = ` --var '%s={ KEY = "%s" }'`
			}
			topic.Example += fmt.Sprintf(form, v.Name, strings.ToUpper(v.Name))
		}
	}
	groups := sources[""].Groups()
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		topic.Groups = append(topic.Groups, Field{Name: name, Required: groups[name]})
	}
	for _, b := range loader.Program.Checkpoints() {
		topic.Checkpoints = append(topic.Checkpoints, Field{Name: b.Label(), Description: b.Description})
	}
	for _, output := range root.Outputs {
		topic.Outputs = append(topic.Outputs, Field{Name: output.Name, Description: output.Description})
	}
	return topic, nil
}

// Checkpoints lists those of a run, or of the latest if run is empty.
func (e *Engine) Checkpoints(run string) ([]Field, error) {
	h, _, err := e.readRun(run)
	if err != nil {
		return nil, err
	}
	topic, err := e.playbookTopic(h.Header.Playbook, h.Setup.Sources)
	return topic.Checkpoints, err
}
