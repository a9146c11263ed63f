package state

import (
	"fmt"
	"slices"
	"strings"
)

// Problem is a mistake in a file, or a failure at run time.
type Problem struct {
	Summary string `json:"summary"`
	Detail  string `json:"detail,omitempty"`
	Diff    string `json:"diff,omitempty"`    // of a conflict, in unified form
	Warning bool   `json:"warning,omitempty"` // it stops nothing
	Place
	Position
	Source string `json:"source,omitempty"` // the text of the line, if it can be shown

	// Output is the end of Summary, if that is what a command has printed other than as an error.
	// It may be private, so it is not journalled.
	Output string `json:"-"`
}

// Problems is the error that the engine returns for whatever has a place.
type Problems []Problem

func (ps Problems) Error() string {
	var lines []string
	for _, p := range ps {
		file := p.File
		if p.Line > 0 {
			file = fmt.Sprintf("%s:%d", p.File, p.Line)
		}
		parts := []string{file, p.Block, p.Host, p.Summary, p.Detail}
		parts = slices.DeleteFunc(parts, func(part string) bool { return part == "" })
		lines = append(lines, strings.Join(parts, ": "))
	}
	return strings.Join(lines, "\n")
}
