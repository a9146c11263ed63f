package ansible

import (
	"errors"
	"strings"
)

// Words splits text as Python's shlex does. With comments, a # outside quotes
// ends the text even within a word, which no shell and no Go library does.
func Words(text string, comments bool) ([]string, error) {
	var words []string
	var word strings.Builder
	var quote byte
	begun := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quote != 0 && c == quote:
			quote = 0
		case c == '\\' && quote != '\'':
			i++
			if i == len(text) {
				return nil, errors.New("it ends in a backslash")
			}
			if quote != 0 && text[i] != '"' && text[i] != '\\' {
				word.WriteByte(c)
			}
			word.WriteByte(text[i])
			begun = true
		case quote != 0:
			word.WriteByte(c)
		case c == '"' || c == '\'':
			quote, begun = c, true
		case c == '#' && comments:
			i = len(text)
		case strings.IndexByte(" \t\r\n", c) < 0:
			word.WriteByte(c)
			begun = true
		case begun:
			words = append(words, word.String())
			begun = false
			word.Reset()
		}
	}
	if quote != 0 {
		return nil, errors.New("a quote is not closed")
	}
	if begun {
		words = append(words, word.String())
	}
	return words, nil
}
