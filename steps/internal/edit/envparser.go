package edit

import (
	"errors"
	"regexp"
	"slices"
)

// An envParser remembers its last few results, because an edit reads the old text and the new one many times.
type envParser map[envSource]envParse

type envSource struct {
	reader Syntax
	text   string
}

type envParse struct {
	all         []assignment
	systemdOnly bool // a shell can make no sense of it
	err         error
}

func (p envParser) parse(reader Syntax, text string) envParse {
	const most = 4 // two texts, by two readers
	file, known := p[envSource{reader, text}]
	if known {
		return file
	}
	if len(p) == most {
		clear(p)
	}
	if reader == Systemd {
		file.all, file.err = parseSystemdEnv(text)
	} else {
		file.all, file.systemdOnly, file.err = parseShellEnv(text)
	}
	p[envSource{reader, text}] = file
	return file
}

// foreign matches a file whose first setting is YAML, JSON or TOML.
var foreign = regexp.MustCompile(`^((?:[ \t]*(?:[#;].*|\[.*\][ \t]*)?\n)*)[ ` +
	`\t]*(?:---|\{\s*"|["']?[\w.-]+["']?:(?:\s|$)|([a-z][\w.-]*[ \t]+=))`)

// readers returns the programs that may read text. Edits follow the first.
func (p envParser) readers(s Syntax, text string) ([]Syntax, error) {
	if err := s.UnmarshalText([]byte(s)); err != nil {
		return nil, err
	}
	if m := foreign.FindStringSubmatch(text); m != nil && (m[2] == "" || s != Systemd) {
		return nil, errorAt(text, len(m[1]),
			"this looks like YAML, JSON or TOML, not NAME=value lines: edit it as YAML or by line")
	}
	if s == Shell || s == Systemd {
		return []Syntax{s}, nil
	}
	switch shell := p.parse(Shell, text); {
	case p.parse(Systemd, text).
		err != nil || slices.ContainsFunc(shell.all, func(a assignment) bool { return a.exported }):
		return []Syntax{Shell}, nil
	case shell.systemdOnly: // as it is after any error
		return []Syntax{Systemd}, nil
	}
	return []Syntax{Shell, Systemd}, nil
}

// An envView is an environment file as one reader sees one variable.
type envView struct {
	live   assignment
	value  *string  // of live, or nil if there is none
	others []string // the file's other assignments
}

func (p envParser) view(reader Syntax, text string, k key) (envView, error) {
	names := k.names()
	if len(names) != 1 || !variableName.MatchString(names[0]) {
		return envView{}, errors.New(`not a variable: write NAME or NAME["--flag"], with letters, ` +
			`digits and underscores in NAME`)
	}
	file := p.parse(reader, text)
	var v envView
	for _, a := range file.all {
		if a.name == names[0] {
			v.live, v.value = a, &a.value.text
		} else {
			v.others = append(v.others, a.name+"="+a.value.text)
		}
	}
	if v.live.doubt != "" {
		return v, errorAt(text, v.live.start, v.live.doubt)
	}
	return v, file.err
}
