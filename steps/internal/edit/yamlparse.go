package edit

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

func parseYAML(text string) (*document, error) {
	if json.Valid([]byte(text)) {
		return &document{text: text, root: parseJSON(text), isJSON: true}, nil
	}
	roots, err := decodeYAML(text)
	if err != nil {
		roots, err = decodeDisguised(text)
	}
	if err != nil {
		return nil, unreadable(text, err)
	}
	d := &document{text: text}
	for i, root := range roots {
		switch {
		case isEmpty(root.Content[0]):
		case i == 0:
			d.root = root.Content[0]
		default:
			return nil, fmt.Errorf("line %d: a second YAML document starts here: say which one to edit, in a yaml "+
				`step with document = 0 or document = { kind = "NAME" }`, root.Line)
		}
	}
	return d, nil
}

func decodeYAML(text string) (roots []*yaml.Node, err error) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		root := new(yaml.Node)
		err := decoder.Decode(root)
		if errors.Is(err, io.EOF) {
			return roots, nil
		}
		if err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
}

// slashEscape stands for the backslash of \/. No file that is edited holds it.
const slashEscape = "\U0010FF5C"

var (
	backslashPair = regexp.MustCompile(`\\.`)
	blockHeader   = regexp.MustCompile(`(?m)[|>][-+\d]*[ \t]*(#.*)?$`)
	// A line that starts with a tab is never part of a block scalar. One that starts with a space may be.
	idleLine       = regexp.MustCompile(`(?m)^[ \t]+(#|$)`)
	tabbedIdleLine = regexp.MustCompile(`(?m)^\t[ \t]*(#|$)`)
)

// decodeDisguised hides from the library what is ordinary YAML and yet unknown to it: the escape \/, and tabs
// on a line that is blank or a comment. Every character keeps its line and column.
func decodeDisguised(text string) ([]*yaml.Node, error) {
	text = backslashPair.ReplaceAllStringFunc(text, func(pair string) string {
		if pair == `\/` {
			return slashEscape + "/"
		}
		return pair
	})
	idle := idleLine
	if blockHeader.MatchString(text) {
		idle = tabbedIdleLine
	}
	text = idle.ReplaceAllStringFunc(text, func(lead string) string { return strings.ReplaceAll(lead, "\t", " ") })

	roots, err := decodeYAML(text)
	for _, root := range roots {
		unmask(root)
	}
	return roots, err
}

func unmask(n *yaml.Node) {
	if n.Style&yaml.DoubleQuotedStyle != 0 {
		n.Value = strings.ReplaceAll(n.Value, slashEscape, "")
	} else {
		n.Value = strings.ReplaceAll(n.Value, slashEscape, `\`)
	}
	for _, child := range n.Content {
		unmask(child)
	}
}

var (
	// quotedName is how the parser's errors quote the file.
	quotedName = regexp.MustCompile(` '[^']{2,}'`)

	// unsupported lists the forms that YAML allows and the library does not, each by its error and by a trace in the
	// file.
	unsupported = []struct {
		cause, trace *regexp.Regexp
		form, remedy string
	}{
		{
			regexp.MustCompile(`tab character|cannot start any token`), regexp.MustCompile(`(?m)^[-?: ]*\t`),
			"a tab in the indentation or after a dash", "use spaces",
		},
		{
			regexp.MustCompile(`mapping values|alphabetic or numeric`), regexp.MustCompile(`(^|\s)&[\w-]*[^\w\s,\]}-]`),
			"an anchor whose name has more than letters, digits, - and _", "rename it",
		},
		{
			regexp.MustCompile(`expected ','`), regexp.MustCompile(`(?m)^\s*:`),
			"a key in brackets whose colon is on a later line", "join the lines",
		},
		{
			regexp.MustCompile(`expected ','`), regexp.MustCompile(`![^\s,]*,`),
			"a tag directly before a comma", "put a value or a space after it",
		},
		{
			regexp.MustCompile(`expected (node content|key)`),
			regexp.MustCompile(`(?m)(^|[\s,\[{]):\S|(^|[,\[{])\s*:\s`),
			"an empty key, or a value in brackets that starts with a colon", "put quotes around it",
		},
	}
)

// unreadable words the parser's error. It does not call the file invalid, because the parser refuses some valid ones.
func unreadable(text string, err error) error {
	cause := quotedName.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "")
	for _, u := range unsupported {
		if at := u.trace.FindStringIndex(text); at != nil && u.cause.MatchString(cause) {
			return fmt.Errorf("%s: the editor does not support %s, as on line %d: %s, or edit the file by line",
				cause, u.form, lineNumber(text, at[1]-1), u.remedy)
		}
	}
	return fmt.Errorf("%s: the file has a mistake there, or YAML that the editor does not support: "+
		"fix or simplify it by hand, or edit the file by line", cause)
}
