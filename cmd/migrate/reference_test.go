package main

import (
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report"
	"github.com/migrate/migrate/playbooks"
	"github.com/migrate/migrate/steps"
)

const (
	repository = "../.."
	generated  = "<!-- Generated from the code by make docs. -->\n\n"
)

var update = flag.Bool("update", false, "write docs/reference anew")

// printed runs a command that must succeed.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	var output bytes.Buffer
	if code := run(args, nil, &output, &output, func(engine.Event) {}); code != exitOK {
		t.Errorf("migrate %s exits with %d:\n%s", strings.Join(args, " "), code, &output)
	}
	return output.String()
}

func allTopics(t *testing.T) []engine.Topic {
	t.Helper()
	topics, err := (&engine.Engine{Kinds: steps.All(), Bundled: playbooks.All()}).Topics()
	if err != nil {
		t.Fatal(err)
	}
	return topics
}

// pageOf returns the file and the title of the page that a topic is on.
func pageOf(topic engine.Topic) (file, title string) {
	switch topic.Family {
	case "playbook":
		return "playbooks.md", "Bundled playbooks"
	case "function":
		return "functions.md", "Functions"
	}
	return strings.ToLower(topic.Subject) + ".md", topic.Subject + " kinds"
}

// reference returns the pages by file name.
func reference(t *testing.T) map[string]string {
	pages := map[string]string{"commands.md": "# Commands\n\n```text\n" + printed(t, "--help") + "```\n"}
	for _, cmd := range new(app).commands() {
		help, _, _ := strings.Cut(printed(t, cmd.Name(), "--help"), "\nGlobal Flags:")
		pages["commands.md"] += fmt.Sprintf("\n## %s\n\n```text\n%s```\n", cmd.Name(), help)
	}

	var files []string
	rows := map[string]string{}
	for _, topic := range allTopics(t) {
		file, title := pageOf(topic)
		if pages[file] == "" {
			pages[file] = "# " + title + "\n"
			rows[file] = fmt.Sprintf("| [%s](%s) |", title, file)
			files = append(files, file)
		}
		var text strings.Builder
		if err := report.Topics(&text, report.Markdown, []engine.Topic{topic}); err != nil {
			t.Fatal(err)
		}
		pages[file] += "\n" + text.String()
		label := topic.Name
		if topic.Family == "check" || topic.Family == "data" {
			label += " (" + topic.Family + ")"
		}
		rows[file] += fmt.Sprintf(" [%s](%s#%s-%s),", label, file, topic.Family, topic.Name)
	}
	pages["README.md"] = "# Reference\n\n`migrate describe NAME` and `migrate COMMAND --help` print the same text.\n" +
		"\n| Page | Entries |\n| --- | --- |\n| [Commands](commands.md) | Each command and its flags |\n"
	for _, file := range files {
		pages["README.md"] += strings.TrimSuffix(rows[file], ",") + " |\n"
	}
	return pages
}

func TestReferenceIsCurrent(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(repository, "docs", "reference")
	pages := reference(t)
	if *update {
		_ = os.RemoveAll(dir) // whatever fails here, the comparison shows
		_ = os.Mkdir(dir, 0o755)
		for name, page := range pages {
			_ = os.WriteFile(filepath.Join(dir, name), []byte(generated+page), 0o644)
		}
	}
	for name, page := range pages {
		if stored, err := os.ReadFile(filepath.Join(dir, name)); err != nil || string(stored) != generated+page {
			t.Errorf("docs/reference/%s is stale. Run: make docs", name)
		}
	}
	if stored, _ := os.ReadDir(dir); len(stored) != len(pages) {
		t.Errorf("docs/reference has %d pages, want %d. Run: make docs", len(stored), len(pages))
	}
}

func TestEverythingIsExplained(t *testing.T) {
	t.Parallel()
	for _, topic := range allTopics(t) {
		if topic.Summary == "" || topic.Example == "" {
			t.Errorf("%s %s lacks a summary or an example", topic.Family, topic.Name)
		}
		for _, field := range append(topic.Inputs, topic.Outputs...) {
			if field.Description == "" {
				t.Errorf("%s of %s %s lacks a description", field.Name, topic.Family, topic.Name)
			}
		}
	}
}

func TestBundledPlaybooksAreTidy(t *testing.T) {
	t.Parallel()
	printed(t, "fmt", "--check", repository+"/playbooks", repository+"/docs", ".")
	for _, topic := range allTopics(t) {
		if topic.Family == "playbook" {
			printed(t, "validate", "--strict", topic.Name)
		}
	}
	printed(t, "validate", "--strict", "starter")
}
