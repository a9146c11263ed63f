package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var fence = regexp.MustCompile("(?ms)^```(\\w*) ?([^\n]*)\n(.*?)^```$")

// manual returns the text of every page by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	err := filepath.WalkDir(repository, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != repository && (entry.Name() == "testdata" || entry.Name()[0] == '.'):
			return fs.SkipDir
		case filepath.Ext(path) == ".md":
			pages[path] = textOf(t, path)
		}
		return nil
	})
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

func textOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

// An example is a playbook, unless its fence has another word after "hcl": inventory, vars (for the
// playbook before it) or continued (more of that playbook). One in Go is a part of the file that its fence names.
// JSON whose fence names a file is saved for the examples after it.
func TestExamplesInTheDocs(t *testing.T) {
	t.Parallel()
	for path, page := range manual(t) {
		t.Run(strings.TrimPrefix(path, repository+"/"), func(t *testing.T) {
			t.Parallel()
			dir, playbook := t.TempDir(), ""
			file := func(name, content string) string {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
					t.Fatal(err)
				}
				return filepath.Join(dir, name)
			}
			for _, m := range fence.FindAllStringSubmatch(page, -1) {
				switch language, role, code := m[1], m[2], m[3]; {
				case language == "go" && !strings.Contains(textOf(t, filepath.Join(repository, role)), code):
					t.Errorf("%s does not have:\n%s", role, code)
				case language == "json" && role != "":
					file(role, code)
				case language != "hcl":
				case role == "inventory":
					printed(t, "inventory", "-i", file("inventory.hcl", code))
				case role == "vars":
					printed(t, "validate", file("example.hcl", playbook), "--var-file", file("vars.hcl", code))
				case role == "continued":
					code = playbook + "\n" + code
					fallthrough
				default:
					playbook = code
					printed(t, "validate", file("example.hcl", playbook))
				}
			}
			if filepath.Base(path) == "getting-started.md" &&
				playbook != textOf(t, repository+"/docs/examples/haproxy-backends/main.hcl") {
				t.Error("the parts do not add up to the example")
			}
		})
	}
}

func TestLinksInTheDocs(t *testing.T) {
	t.Parallel()
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading := regexp.MustCompile(`(?m)^#+ (.*)$`)
	dropped := regexp.MustCompile(`[^\w -]`)
	pages, anchors := manual(t), map[string]bool{}
	for path, page := range pages {
		pages[path] = fence.ReplaceAllString(page, "")
		for _, m := range heading.FindAllStringSubmatch(pages[path], -1) {
			anchors[path+"#"+strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-")] = true
		}
	}
	for path, page := range pages {
		for _, m := range link.FindAllStringSubmatch(page, -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			if _, err := os.Stat(target); err != nil || (m[2] != "" && !anchors[target+"#"+m[2]]) {
				t.Errorf("%s has a link to nowhere: %s", path, m[0])
			}
		}
	}
}
