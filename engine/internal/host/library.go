package host

import (
	"embed"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/migrate/migrate/engine/internal/sshconn"
	"github.com/migrate/migrate/internal/shell"
)

//go:embed scripts
var scripts embed.FS

// define makes a shell function of each script that a pattern matches, so that a request need only name it.
func define(patterns ...string) string {
	var text strings.Builder
	for _, pattern := range patterns {
		files, _ := fs.Glob(scripts, "scripts/"+pattern+".sh") // the patterns are constants
		for _, file := range files {
			content, _ := scripts.ReadFile(file)
			text.WriteString(function(strings.TrimSuffix(path.Base(file), ".sh")) + "() {\n")
			text.Write(content)
			text.WriteString("}\n")
		}
	}
	return text.String()
}

func function(script string) string {
	return "migrate_" + script + "_sh"
}

// fenceScripts are what a change runs behind.
var fenceScripts = []string{"tools", "identify", "keep", "room", "fence"}

var (
	wholeLibrary = sync.OnceValue(func() string { return define("*") })
	// commandLibrary goes with each command of a kind's, which has a new shell.
	commandLibrary = sync.OnceValue(func() string { return define(fenceScripts...) + define("command", "read") })
)

// variables are shell variables. Unlike a command's Env, they do not reach its child processes.
type variables map[string]string

// script runs scripts of the library in turn, after setting the variables that they take.
func script(values variables, names ...string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text.WriteString(name + "=" + shell.Quote(values[name]) + "\n")
	}
	for _, name := range names {
		text.WriteString(function(name) + " \"$@\"\n")
	}
	return text.String()
}

// quoted has a space before each word.
func quoted(words []string) string {
	var text strings.Builder
	for _, word := range words {
		text.WriteString(" " + shell.Quote(word))
	}
	return text.String()
}

// neutral is as in tools.sh.
var neutral = map[string]string{"LC_ALL": "C", "TZ": "UTC0"}

// timed is a command for a script of the engine's own.
func timed(text string, stdin []byte) sshconn.Command {
	return sshconn.Command{Script: text, Stdin: stdin, Env: neutral, Library: wholeLibrary(), Inline: true}
}

// untimed is one for such a script that changes nothing, and ends soon.
func untimed(text string) sshconn.Command {
	command := timed(text, nil)
	command.Untimed = true
	return command
}

// yes is a bool as the scripts test it.
func yes(set bool) string {
	if set {
		return "yes"
	}
	return ""
}
