package edit

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Flag returns the value of a flag given as --a=b or --a b, with one dash or
// two. The last occurrence wins, and a bare switch has the value "true".
func Flag(words []string, flag string) (value string, found bool) {
	uses := findFlag(words, flag)
	if len(uses) == 0 {
		return "", false
	}
	return uses[len(uses)-1].value, true
}

// WithoutFlag returns words less each use of a flag.
func WithoutFlag(words []string, flag string) []string {
	words = slices.Clone(words)
	for _, u := range slices.Backward(findFlag(words, flag)) {
		words = slices.Delete(words, u.at, u.at+u.size)
	}
	return words
}

// A use is one occurrence of a flag among words.
type use struct {
	at, size    int
	name, value string
}

var (
	flagWord      = regexp.MustCompile(`^-[^0-9]`)
	punctuation   = regexp.MustCompile(`^\d*[;&|<>()]+$`)
	scriptFlag    = regexp.MustCompile(`^-[a-z]*c[a-z]*$`)
	scriptText    = regexp.MustCompile(`\n|\s-|(^|\s)exec\s`)
	splitVariable = regexp.MustCompile(`^\$(\w+|[@*])$`)
	shellName     = regexp.MustCompile(`^(a|ba|da|k|z)?sh$`)
)

func findFlag(words []string, flag string) []use {
	var uses []use
	flag = strings.TrimLeft(flag, "-")
	for i, w := range words {
		name, value, joined := strings.Cut(w, "=")
		switch {
		case name != "-"+flag && name != "--"+flag:
		case joined:
			uses = append(uses, use{i, 1, name, value})
		case i+1 < len(words) && isValue(words[i+1]):
			uses = append(uses, use{i, 2, name, words[i+1]})
		default:
			uses = append(uses, use{i, 1, name, "true"})
		}
	}
	return uses
}

// isValue reports whether a word can be the value of the flag before it.
func isValue(w string) bool { return !flagWord.MatchString(w) && !punctuation.MatchString(w) }

// findScript returns the position of the shell script that the flag belongs
// in, or -1. A pod may have the shell in one list and the script in another.
func findScript(args []string, flag string) int {
	isScript := func(i int) bool { return i < len(args) && isValue(args[i]) && scriptText.MatchString(args[i]) }
	if len(args) == 1 && isScript(0) {
		return 0
	}
	shell := false // and nothing but its options since
	for i, arg := range args {
		option := shell && (!isValue(arg) || strings.HasSuffix(args[i-1], "o")) // as in -o pipefail
		shell = option || shellName.MatchString(path.Base(arg))
		if scriptFlag.MatchString(arg) && (shell || i == 0 && isScript(1)) {
			if len(findFlag(args[i+1:], flag)) > 0 {
				return -1 // passed on through "$@"
			}
			return i + 1
		}
	}
	return -1
}

var errNoScript = errors.New("these arguments end in a shell's -c: address the flag in the list that holds the script")

// flagIn returns a flag's value in an argument list or its script, or nil.
func flagIn(args []string, flag string) (*string, error) {
	if i := findScript(args, flag); i == len(args) {
		return nil, errNoScript
	} else if i >= 0 {
		return flagInLine(shellWords(), args[i], flag)
	}
	if value, found := Flag(args, flag); found {
		return &value, nil
	}
	return nil, nil
}

// An argEdit replaces size arguments from a position with one, or with none.
// The zero value does nothing.
type argEdit struct {
	at, size int
	with     *string
}

// onArgs returns the next edit that o needs in an argument list.
func (o op) onArgs(args []string) (argEdit, error) {
	flag := o.key.flag()
	if i := findScript(args, flag); i == len(args) {
		return argEdit{}, errNoScript
	} else if i >= 0 {
		script, err := o.onLine(shellWords(), args[i])
		if err != nil || script == args[i] {
			return argEdit{}, err
		}
		return argEdit{i, 1, &script}, nil
	}

	uses := findFlag(args, flag)
	if len(uses) == 0 {
		value, err := o.onValue(nil)
		if err != nil || value == nil {
			return argEdit{}, err
		}
		return argEdit{len(args), 0, new(flag + "=" + *value)}, nil
	}
	u := uses[len(uses)-1]
	for _, earlier := range uses[:len(uses)-1] {
		if o.verb == remove && slices.Contains(splitList(earlier.value, o.separator).items(), o.item) {
			return argEdit{}, errors.New("the flag is repeated and an earlier use holds the item, " +
				"which some programs count and others ignore: merge the uses by hand")
		}
	}
	value, err := o.onValue(&u.value)
	mayBeArguments := u.size == 2 && hasExpansion(u.value) && splitVariable.MatchString(thaw(u.value))
	switch {
	case err != nil || same(value, &u.value):
		return argEdit{}, err
	case value == nil && mayBeArguments:
		return argEdit{}, errors.New("the variable after the flag may be its value or more arguments: " +
			"join them with =, or move the flag")
	case value == nil:
		return argEdit{u.at, u.size, nil}, nil
	case u.size == 2 && isBool(*value) && !isBool(u.value) && (mayBeArguments || isBool(string(o.value))):
		u.size = 1 // a switch, and the next word is not its value
	case u.size == 2 && isValue(*value):
		return argEdit{u.at + 1, 1, value}, nil
	}
	return argEdit{u.at, u.size, new(u.name + "=" + *value)}, nil
}

func isBool(s string) bool { return s == "true" || s == "false" }
