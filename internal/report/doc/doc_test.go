package doc

import (
	"errors"
	"flag"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"pgregory.net/rapid"
)

// TestMain fixes the seed. To explore, pass -rapid.seed=0 -rapid.checks=N.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.nofailfile", "true")); err != nil {
		panic(err)
	}
	m.Run()
}

// everywhere puts a text in each place that can hold one.
func everywhere(s string) Document {
	line := Words(s).Words(" and ").Code(s)
	entry := Entry{
		Mark:     "~",
		Line:     line,
		Tags:     []string{"a" + s + "z"},
		Notes:    []Line{line},
		Verbatim: []string{s},
		Diff:     []string{"+" + s},
	}
	parent := entry
	parent.Children = []Entry{entry, {Line: line}}
	start := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	return Document{Body: []Block{
		Heading{Level: 1, Text: "About " + s}, line,
		Facts{{Name: "Fact", Lines: []Line{line, line}}},
		Table{Columns: []string{"A", "B"}, Rows: [][]Line{{line, line}}},
		List{Title: "a" + s + "z", Entries: []Entry{parent}},
		Flow{{Title: s, Detail: s}},
		Timeline{From: start, To: start.Add(time.Minute), Lanes: []Lane{{Name: s, Bars: []Bar{{start, start, Solid}}}}},
	}}
}

func awkwardText() *rapid.Generator[string] {
	pieces := rapid.SampledFrom([]string{
		"word", " ", "    ", "\t", "\n", "\r", "\x1b[2J", "\x9b", "\u009b", "\u202e", "\u2028", "\xff", "`", "```",
		"~~~", "~~", "*", "**", "_", "|", `\`,
		"#", "# ", "- ", "1. ", "2) ", "> ", "---", "===", "[a](b)", "![a](b)", "[ ] ", "<b>", "</details>", "<!--",
		"&amp;", "@team", "#12",
		":smile:", "https://example.test", "www.example.test", "a@example.test", "$x$", `"`, "'", "(", ")", ".", ":",
		"%%", "-->",
	})
	return rapid.Map(rapid.SliceOfN(pieces, 1, 6), func(all []string) string { return strings.Join(all, "") })
}

// structure lists the nodes of a document as GitHub's flavour has them, apart from prose and code, and joins its prose.
func structure(markdown string) (nodes, prose string) {
	source := []byte(markdown)
	root := goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		switch node := node.(type) {
		case *ast.CodeSpan:
			prose += " "
			return ast.WalkSkipChildren, nil
		case *ast.Text:
			prose += string(node.Value(source)) + " "
		default:
			if entering {
				nodes += node.Kind().String() + " "
			}
		}
		return ast.WalkContinue, nil
	})
	return nodes, prose
}

func TestTextCannotBecomeMarkdown(t *testing.T) {
	want, _ := structure(everywhere("word").Markdown())
	// GitHub looks for these in the prose, after parsing.
	live := regexp.MustCompile(`@|[^&]#\d|:\w+:|\$`)
	rapid.Check(t, func(t *rapid.T) {
		markdown := everywhere(awkwardText().Draw(t, "text")).Markdown()
		if nodes, prose := structure(markdown); nodes != want || live.MatchString(prose) {
			t.Fatalf("the nodes are\n%s\nand should be\n%s\nin\n%s", nodes, want, markdown)
		}
	})
}

func TestTextCannotDriveATerminal(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		document := everywhere(awkwardText().Draw(t, "text"))
		all := document.Text() + document.Markdown()
		if strings.ContainsAny(all, "\r\x1b\u009b\u202e\u2028") || strings.ToValidUTF8(all, "") != all {
			t.Fatalf("%q", all)
		}
	})
}

func TestTextCannotBecomeMermaid(t *testing.T) {
	inert := regexp.MustCompile(`^([\pL\d ,]|#\d+;)*$`)
	rapid.Check(t, func(t *rapid.T) {
		if got := label(awkwardText().Draw(t, "text")); !inert.MatchString(got) {
			t.Fatalf("%q", got)
		}
	})
}

func TestTimelineDrawsEveryBar(t *testing.T) {
	start := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	at := func(seconds int) time.Time { return start.Add(time.Duration(seconds) * time.Second) }
	got := Document{Body: []Block{Timeline{From: start, To: at(72), Lanes: []Lane{
		{"n1", []Bar{{at(0), at(3), Solid}, {at(2), at(5), Heavy}}},
		{"db2", []Bar{{at(72), at(72), Open}}},
	}}}}.Text()
	want := "n1  |==####" + strings.Repeat(" ", 66) + "|\n" +
		"db2 |" + strings.Repeat(" ", 71) + "?|\n" +
		"    12:00:00" + strings.Repeat(" ", 58) + "12:01:12\n"
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
