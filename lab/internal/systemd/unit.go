package systemd

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A unit is what a unit file and its drop-ins said when they were loaded.
type unit struct {
	loadState string   // loaded, not-found or bad-setting
	files     []string // the unit file, then the drop-ins
	modified  map[string]time.Time
	dropInDir bool // its directory of drop-ins existed

	dependencies map[string][]string // the settings of [Unit], as lists

	notify           bool
	execStart        []string // command lines; exactly one is valid
	environment      []string
	environmentFiles []string // an optional one starts with "-"
}

func (c Config) load(id string) *unit {
	u := &unit{loadState: "not-found"}
	u.files, u.modified = c.unitFiles(id)
	if len(u.files) == 0 {
		return u
	}
	specifiers := strings.NewReplacer("%%", "%", "%n", id, "%p", strings.TrimSuffix(id, ".service"), "%H", c.Hostname)
	_, err := os.Stat(u.files[0] + ".d")
	u.loadState = "bad-setting"
	u.dropInDir = err == nil
	u.dependencies = map[string][]string{}
	for _, path := range u.files {
		text, err := os.ReadFile(path)
		if err != nil {
			return u
		}
		section := ""
		for _, line := range logicalLines(string(text)) {
			if strings.HasPrefix(line, "[") {
				section = line
			} else if key, value, ok := strings.Cut(line, "="); ok && section == "[Service]" {
				u.set(strings.TrimSpace(key), specifiers.Replace(strings.TrimSpace(value)))
			} else if ok && section == "[Unit]" {
				u.dependencies[key] = append(u.dependencies[key], strings.Fields(value)...)
			}
		}
	}
	if len(u.execStart) == 1 {
		u.loadState = "loaded"
	}
	return u
}

// unitFiles returns the files that make up a unit now, and when each last changed.
func (c Config) unitFiles(id string) ([]string, map[string]time.Time) {
	fragment := filepath.Join(c.unitPath(), id)
	if _, err := os.Stat(fragment); err != nil {
		return nil, nil
	}
	files := []string{fragment}
	dropIns, _ := fs.Glob(os.DirFS(fragment+".d"), "[^.]*.conf")
	for _, name := range dropIns {
		files = append(files, filepath.Join(fragment+".d", name))
	}
	modified := map[string]time.Time{}
	for _, path := range files {
		if info, err := os.Stat(path); err == nil {
			modified[path] = info.ModTime()
		}
	}
	return files, modified
}

func (c Config) stale(id string, u *unit) bool {
	_, modified := c.unitFiles(id)
	if !u.dropInDir {
		maps.DeleteFunc(modified, func(path string, _ time.Time) bool { return strings.HasSuffix(path, ".conf") })
	}
	return !maps.EqualFunc(modified, u.modified, time.Time.Equal)
}

func (u *unit) set(key, value string) {
	extend := func(list *[]string, items ...string) {
		*list = append(*list, items...)
		if value == "" {
			*list = nil
		}
	}
	switch key {
	case "Type":
		u.notify = value == "notify"
	case "ExecStart":
		extend(&u.execStart, value)
	case "Environment":
		extend(&u.environment, words(value)...)
	case "EnvironmentFile":
		extend(&u.environmentFiles, value)
	}
}

// logicalLines drops comments, even within a continuation, and joins continued lines with a space.
func logicalLines(text string) []string {
	var lines []string
	pending := ""
	for line := range strings.SplitSeq(text+"\n", "\n") {
		if trimmed := strings.TrimSpace(line); strings.HasPrefix(trimmed, "#") || strings.HasPrefix(trimmed, ";") {
			continue
		}
		line = strings.TrimSuffix(line, "\r")
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			pending += line[:len(line)-1] + " "
			continue
		}
		lines = append(lines, strings.TrimSpace(pending+line))
		pending = ""
	}
	return lines
}

// words splits at unquoted white space, and removes quotes and escapes.
func words(text string) []string {
	var (
		list            []string
		word            []rune
		quote           rune
		inWord, escaped bool
	)
	for _, r := range text {
		switch {
		case escaped:
			if i := strings.IndexRune("nts", r); i >= 0 {
				r = rune("\n\t "[i])
			}
			word = append(word, r)
			escaped = false
		case r == '\\':
			inWord, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			inWord, quote = true, r
		case quote == 0 && strings.ContainsRune(" \t\r\n", r):
			if inWord {
				list = append(list, string(word))
			}
			word, inWord = nil, false
		default:
			word, inWord = append(word, r), true
		}
	}
	if inWord {
		list = append(list, string(word))
	}
	return list
}

// variables returns the service's environment, on top of base. Environment files are read at every start.
func (u *unit) variables(base []string) (map[string]string, error) {
	variables := map[string]string{}
	for _, assignment := range slices.Concat(base, u.environment) {
		name, value, _ := strings.Cut(assignment, "=")
		variables[name] = value
	}
	for _, setting := range u.environmentFiles {
		path, optional := strings.CutPrefix(setting, "-")
		text, err := os.ReadFile(path)
		if err != nil && !optional {
			return nil, fmt.Errorf("failed to load environment files: %w", err)
		}
		for _, match := range assignment.FindAllStringSubmatch(string(text), -1) {
			variables[match[1]] = unquote(match[2])
		}
	}
	return variables, nil
}

// In an environment file, quotes count only at the start of a value, and may span lines.
const (
	quoted = `'[^']*'|"(?:[^"\\]|\\(?s:.))*"`
	bare   = `(?:[^\\\n]|\\(?s:.))`
)

var (
	assignment = regexp.MustCompile(`(?m)^[ \t]*([A-Za-z_]\w*)[ \t]*=[ \t]*((?:(?:` + quoted + `)[ \t]*)*` +
		bare + `*)`)
	valuePart = regexp.MustCompile(`(` + quoted + `)[ \t]*|` + bare + `+`)
	escape    = regexp.MustCompile(`\\\n|\\(.)`)
	reference = regexp.MustCompile(`\$\$|\$\{\w+\}`)
)

func unquote(value string) string {
	var text strings.Builder
	inQuotes := strings.NewReplacer("\\\n", "", `\"`, `"`, `\\`, `\`, `\$`, `$`, "\\`", "`")
	for _, match := range valuePart.FindAllStringSubmatch(value, -1) {
		switch part := match[1]; {
		case part == "":
			text.WriteString(escape.ReplaceAllString(strings.TrimRight(match[0], " \t\r"), "$1"))
		case part[0] == '"':
			text.WriteString(inQuotes.Replace(part[1 : len(part)-1]))
		default:
			text.WriteString(part[1 : len(part)-1])
		}
	}
	return text.String()
}

// command expands ExecStart. $NAME as a whole word becomes any number of words; ${NAME} stays within its word.
func (u *unit) command(variables map[string]string) ([]string, error) {
	var argv []string
	for _, word := range words(u.execStart[0]) {
		name, ok := strings.CutPrefix(word, "$")
		if ok && !strings.HasPrefix(name, "{") &&
			!strings.HasPrefix(name, "$") {
			argv = append(argv, words(variables[name])...)
			continue
		}
		argv = append(argv, reference.ReplaceAllStringFunc(word, func(match string) string {
			if match == "$$" {
				return "$"
			}
			return variables[strings.Trim(match, "${}")]
		}))
	}
	if len(argv) == 0 {
		return nil, errors.New("the command line is empty")
	}
	return argv, nil
}
