package engine

import (
	"embed"
	"maps"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

//go:embed scripts
var scripts embed.FS

// script joins files of the scripts folder, after shell variables that hold
// values. Unlike Env, those do not reach the script's child processes.
func script(values map[string]string, files ...string) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(values)) {
		text.WriteString(name + "=" + sshconn.Quote(values[name]) + "\n")
	}
	for _, file := range files {
		content, err := scripts.ReadFile("scripts/" + file + ".sh")
		if err != nil {
			panic(err) // the names are constants
		}
		text.Write(content)
	}
	return text.String()
}

// flag is a bool as the scripts test it.
func flag(set bool) string {
	if set {
		return "yes"
	}
	return ""
}
