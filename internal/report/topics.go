package report

import (
	"io"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

type topicsValue struct {
	envelope
	Topics []engine.Topic `json:"topics"`
}

// Topics explains each topic in full.
func Topics(w io.Writer, format Format, topics []engine.Topic) error {
	var body []doc.Block
	for _, topic := range topics {
		body = append(body, explain(format, topic)...)
	}
	return write(w, format, doc.Document{Body: body}, topicsValue{envelope{FormatVersion, "topics"}, topics})
}

// Index lists the names of the topics by subject. Its JSON has them in full.
func Index(w io.Writer, format Format, topics []engine.Topic) error {
	var body []doc.Block
	for _, family := range []string{"playbook", "step", "check", "data", "function"} {
		var subjects doc.Facts
		for _, topic := range topics {
			i := slices.IndexFunc(subjects, func(f doc.Fact) bool { return f.Name == topic.Subject })
			switch {
			case topic.Family != family:
			case i < 0:
				subjects = append(subjects, fact(topic.Subject, doc.Code(topic.Name)))
			default:
				subjects[i].Lines[0] = subjects[i].Lines[0].Words(" ").Code(topic.Name)
			}
		}
		body = append(body, doc.Heading{Level: 2, Text: family}, subjects)
	}
	body = append(body, doc.Words("For one of them: ").Code("migrate describe NAME"))
	return write(w, format, doc.Document{Body: body}, topicsValue{envelope{FormatVersion, "topics"}, topics})
}

func explain(format Format, topic engine.Topic) []doc.Block {
	blocks := []doc.Block{
		doc.Heading{Level: 1, Text: topic.Family + " " + topic.Name},
		doc.Code(topic.Signature),
		doc.Paragraph(doc.Marked(topic.Summary)),
	}
	inputs := "Argument"
	example := doc.Listing{Language: "hcl", Code: topic.Example}
	switch topic.Family {
	case "playbook":
		inputs = "Variable"
		example.Language = "sh"
	case "function":
		example = doc.Listing{Language: "text", Code: "> " + topic.Example + "\n" + topic.Result}
	}
	blocks = append(blocks, example)
	blocks = append(blocks, fields(format, "Group", topic.Groups)...)
	blocks = append(blocks, fields(format, inputs, topic.Inputs)...)
	for _, names := range topic.OneOf {
		blocks = append(blocks, doc.Marked("It needs exactly one of `"+strings.Join(names, "`, `")+"`."))
	}
	return slices.Concat(blocks, fields(format, "Checkpoint", topic.Checkpoints),
		fields(format, "Output", topic.Outputs))
}

// fields is a table in Markdown. In text, where cells cannot wrap, it is a list.
func fields(format Format, noun string, all []engine.Field) []doc.Block {
	table := doc.Table{Columns: []string{noun, "Meaning"}}
	facts := doc.Facts{}
	for _, f := range all {
		var traits []string
		if f.Type != "" {
			traits = append(traits, "`"+f.Type+"`")
		}
		switch {
		case f.Required:
			traits = append(traits, "required")
		case f.Default != "":
			traits = append(traits, "by default `"+f.Default+"`")
		case noun == "Group":
			traits = append(traits, "optional")
		}
		meaning := f.Description
		if traits != nil {
			meaning += " (" + strings.Join(traits, ", ") + ")"
		}
		table.Rows = append(table.Rows, []doc.Line{doc.Code(f.Name), doc.Marked(meaning)})
		facts = append(facts, doc.Fact{Name: "  " + f.Name, Lines: []doc.Line{doc.Marked(meaning)}})
	}
	if format == Markdown || len(all) == 0 {
		return []doc.Block{table}
	}
	return []doc.Block{append(doc.Facts{{Name: noun + "s:", Lines: []doc.Line{nil}}}, facts...)}
}
