package system

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/shell"
)

// Script is shell text. Given as a list, it is one command whose words stay text.
type Script string

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+=:,./-]*$`)

// UnmarshalJSON implements json.Unmarshaler.
func (s *Script) UnmarshalJSON(data []byte) error {
	invalid := errors.New("give a script as a string, or a command as a list of its words")
	var items []json.RawMessage
	if json.Unmarshal(data, &items) != nil {
		if json.Unmarshal(data, (*string)(s)) != nil || strings.TrimSpace(string(*s)) == "" {
			return invalid
		}
		return nil
	}
	words := make([]string, len(items))
	for i, item := range items {
		word := string(item) // a number or a bool
		if strings.ContainsAny(word[:1], "[{n") || (word[0] == '"' && json.Unmarshal(item, &word) != nil) {
			return invalid
		}
		words[i] = word
		if !plainWord.MatchString(word) || (i == 0 && strings.Contains(word, "=")) {
			words[i] = shell.Quote(word)
		}
	}
	*s = Script(strings.Join(words, " "))
	if len(words) == 0 {
		return invalid
	}
	return nil
}

// command stops at the first line that fails, because a later success must not hide it.
func (s Script) command(env map[string]string) kind.Command {
	return kind.Command{Script: "set -e; " + string(s), Env: env, Authored: string(s), Tail: true}
}
