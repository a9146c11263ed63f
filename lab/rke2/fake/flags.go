package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"gopkg.in/yaml.v2"
)

// flags holds every value that each setting was given, in order.
type flags map[string][]string

func (f flags) last(name string) string {
	if len(f[name]) == 0 {
		return ""
	}
	return f[name][len(f[name])-1]
}

// list takes a scalar or a sequence.
type list []string

func (l *list) UnmarshalYAML(decode func(any) error) error {
	var one string
	if decode(&one) == nil {
		*l = list{one}
		return nil
	}
	return decode((*[]string)(l))
}

func readFlags(program string, args []string) (flags, error) {
	main := "/etc/rancher/" + program + "/config.yaml"
	files := []string{main}
	entries, _ := os.ReadDir(main + ".d")
	for _, entry := range entries {
		if !entry.IsDir() && regexp.MustCompile(`(?i)\.ya?ml$`).MatchString(entry.Name()) {
			files = append(files, filepath.Join(main+".d", entry.Name()))
		}
	}

	f := flags{"server": {os.Getenv(strings.ToUpper(program) + "_URL")}}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		var pairs yaml.MapSlice
		if err := yaml.Unmarshal(text, &pairs); err != nil {
			return nil, fmt.Errorf("%s: %w", file, err)
		}
		for _, pair := range pairs {
			var values list
			again, err := yaml.Marshal(pair.Value)
			if err == nil {
				err = yaml.Unmarshal(again, &values)
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", file, err)
			}
			if key, plus := strings.CutSuffix(fmt.Sprint(pair.Key), "+"); plus {
				f[key] = append(f[key], values...)
			} else {
				f[key] = values
			}
		}
	}
	for ; len(args) > 0; args = args[1:] {
		name, value, joined := strings.Cut(strings.TrimPrefix(args[0], "--"), "=")
		if !joined && len(args) > 1 {
			value, args = args[1], args[1:]
		}
		f[name] = append(f[name], value)
	}
	return f, nil
}
