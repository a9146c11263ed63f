package ansible

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/migrate/migrate/engine/internal/hcltext"
)

func isList(value cty.Value) bool { return value.Type().IsTupleType() }

func truthy(value cty.Value) bool {
	switch {
	case value.IsNull():
		return false
	case value.Type() == cty.Bool:
		return value.True()
	case value.Type() == cty.String:
		return value.AsString() != ""
	case value.Type() == cty.Number:
		return value.AsBigFloat().Sign() != 0
	}
	return value.LengthInt() > 0
}

func asTexts(values []cty.Value) ([]string, error) {
	words := make([]string, len(values))
	for i, value := range values {
		text, ok := Text(value)
		if !ok {
			return nil, errors.New("holds Jinja that puts a list, a map, a fraction or a boolean into text")
		}
		words[i] = text
	}
	return words, nil
}

func concatenate(s *scope, args []cty.Value) (cty.Value, error) {
	words, err := asTexts(args)
	if err != nil {
		return cty.NilVal, err
	}
	return s.joined(words, "")
}

// joined counts before it builds.
func (s *scope) joined(words []string, separator string) (cty.Value, error) {
	length := len(words) * len(separator)
	for _, word := range words {
		length += len(word)
	}
	if err := s.charge(length / bytesPerValue); err != nil {
		return cty.NilVal, err
	}
	return cty.StringVal(strings.Join(words, separator)), nil
}

func negate(_ *scope, args []cty.Value) (cty.Value, error) { return cty.BoolVal(!truthy(args[0])), nil }

func equal(_ *scope, args []cty.Value) (cty.Value, error) {
	a, b := args[0].Type(), args[1].Type()
	if (a == cty.Bool && b == cty.Number) || (a == cty.Number && b == cty.Bool) { // Python takes True for 1
		return cty.NilVal, errType
	}
	return cty.BoolVal(args[0].RawEquals(args[1])), nil
}

func within(s *scope, args []cty.Value) (cty.Value, error) {
	item, whole := args[0], args[1]
	switch {
	case isList(whole):
		return cty.BoolVal(slices.ContainsFunc(whole.AsValueSlice(),
			item.RawEquals)), s.charge(whole.LengthInt() / bytesPerValue)
	case item.Type() != cty.String:
	case isMap(whole):
		return cty.BoolVal(whole.Type().HasAttribute(item.AsString())), nil
	case whole.Type() == cty.String:
		return cty.BoolVal(strings.Contains(whole.AsString(), item.AsString())), nil
	}
	return cty.NilVal, errType
}

func add(s *scope, args []cty.Value) (cty.Value, error) {
	a, b := args[0], args[1]
	switch {
	case a.Type() == cty.String && b.Type() == cty.String:
		return concatenate(s, args)
	case a.Type() == cty.Number && b.Type() == cty.Number:
		if _, err := asTexts(args); err == nil {
			return s.derived(a.Add(b), args...)
		}
	case isList(a) && isList(b):
		sum := cty.TupleVal(slices.Concat(a.AsValueSlice(), b.AsValueSlice()))
		return sum, s.charge(sizeOf(sum))
	}
	return cty.NilVal, errType
}

const missingPart = undefinedError("a key or an item")

func index(_ *scope, args []cty.Value) (cty.Value, error) {
	whole := args[0]
	key, ok := Text(args[1])
	position, notNumber := strconv.Atoi(key)
	switch {
	case ok && isMap(whole) && whole.Type().HasAttribute(key):
		return whole.GetAttr(key), nil
	case ok && isMap(whole):
		return cty.NilVal, missingPart
	case !isList(whole) || args[1].Type() != cty.Number || notNumber != nil:
		return cty.NilVal, errType
	case position < 0:
		position += whole.LengthInt()
	}
	if position < 0 || position >= whole.LengthInt() {
		return cty.NilVal, missingPart
	}
	return whole.Index(cty.NumberIntVal(int64(position))), nil
}

func hostVariable(s *scope, args []cty.Value) (cty.Value, error) {
	words, err := asTexts(args)
	if err != nil {
		return cty.NilVal, err
	}
	host, name := words[0], words[1]
	if _, known := s.hosts[host]; !known {
		return cty.NilVal, undefinedError("a host in hostvars")
	}
	return s.variable(host, name, true)
}

// callMethod takes the method's name, the value that has it, and the arguments.
func callMethod(s *scope, args []cty.Value) (cty.Value, error) {
	name, _ := Text(args[0])
	if name != "split" || len(args) != 3 {
		return cty.NilVal, unsupported("a method other than split(SEPARATOR)")
	}
	return split(s, args[1:])
}

// A filter gets its input as the first of its arguments.
type filter struct {
	fewest, most int // arguments, without the input
	apply        operation
}

var filters = map[string]filter{
	"mandatory": {0, 0, func(_ *scope, args []cty.Value) (cty.Value, error) { return args[0], nil }},
	"string":    {0, 0, concatenate},
	"lower":     {0, 0, onText(strings.ToLower)},
	"upper":     {0, 0, onText(strings.ToUpper)},
	"trim":      {0, 0, onText(strings.TrimSpace)},
	"first":     {0, 0, item(0)},
	"last":      {0, 0, item(-1)},
	"int":       {0, 0, toInt},
	"bool":      {0, 0, toBool},
	"split":     {1, 1, split},
	"join":      {0, 1, join},
	"replace":   {2, 2, replace},
	"expanduser": {0, 0, func(s *scope, args []cty.Value) (cty.Value, error) {
		return onText(s.inv.project.expandUser)(s, args)
	}},
	"ternary": {2, 2, func(_ *scope, args []cty.Value) (cty.Value, error) {
		if truthy(args[0]) {
			return args[1], nil
		}
		return args[2], nil
	}},
}

func onText(change func(string) string) operation {
	return func(s *scope, args []cty.Value) (cty.Value, error) {
		words, err := asTexts(args)
		if err != nil {
			return cty.NilVal, err
		}
		return s.derived(cty.StringVal(change(words[0])), args...)
	}
}

func item(position int64) operation {
	return func(s *scope, args []cty.Value) (cty.Value, error) {
		if !isList(args[0]) {
			return cty.NilVal, errType
		}
		return index(s, []cty.Value{args[0], cty.NumberIntVal(position)})
	}
}

func toInt(s *scope, args []cty.Value) (cty.Value, error) {
	text, _ := Text(args[0])
	number, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
	if err != nil {
		return cty.NilVal, errors.New("holds Jinja that gives int something other than a whole number")
	}
	return s.derived(cty.NumberIntVal(number), args...)
}

func toBool(_ *scope, args []cty.Value) (cty.Value, error) {
	if args[0].Type() == cty.Bool || args[0].IsNull() {
		return args[0], nil
	}
	text, _ := Text(args[0])
	return cty.BoolVal(slices.Contains([]string{"yes", "on", "1", "true"}, strings.ToLower(text))), nil
}

func split(s *scope, args []cty.Value) (cty.Value, error) {
	words, err := asTexts(args)
	switch {
	case err != nil || words[1] == "":
		return cty.NilVal, errType
	case strings.Count(words[0], words[1]) > largest:
		return cty.NilVal, errLarge
	}
	return s.derived(textList(strings.Split(words[0], words[1])), args...)
}

func join(s *scope, args []cty.Value) (cty.Value, error) {
	if !isList(args[0]) {
		return cty.NilVal, errType
	}
	separator, err := asTexts(args[1:])
	if err != nil {
		return cty.NilVal, err
	}
	words, err := asTexts(args[0].AsValueSlice())
	if err != nil {
		return cty.NilVal, err
	}
	return s.joined(words, strings.Join(separator, ""))
}

func replace(s *scope, args []cty.Value) (cty.Value, error) {
	words, err := asTexts(args)
	if err != nil || words[1] == "" {
		return cty.NilVal, errType
	}
	result, err := s.joined(strings.Split(words[0], words[1]), words[2])
	if err != nil {
		return cty.NilVal, err
	}
	return s.derived(result, args[0])
}

func lookup(s *scope, args []cty.Value) (cty.Value, error) {
	words, err := asTexts(args)
	if err != nil || len(words) != 2 {
		return cty.NilVal, unsupported("a lookup other than as lookup(PLUGIN, TEXT)")
	}
	plugin, term := ShortName(words[0]), words[1]
	var text string
	switch {
	case plugin == "vars":
		return s.variable(s.host, term, false)
	case plugin != "env" && plugin != "file" && plugin != "pipe":
		return cty.NilVal, unsupported("the lookup " + plugin)
	case s.purpose != ForLogin:
		return cty.NilVal, errLookup
	case plugin == "env":
		text, _ = s.inv.project.getenv(strings.TrimSpace(term))
	case plugin == "file":
		text, err = s.lookUpFile(term)
	default:
		text, err = s.lookUpPipe(term)
	}
	s.into.lookedUp = true
	if err != nil {
		return cty.NilVal, err
	}
	value, err := exactly(text)
	if err != nil {
		return cty.NilVal, err
	}
	s.learn(s.guess(term, value)...)
	return value, s.charge(sizeOf(value))
}

func (s *scope) lookUpFile(name string) (string, error) {
	p := s.inv.project
	path := p.absolute(name, filepath.Join(p.playbookDir(), "files"))
	if _, err := os.Stat(path); err != nil {
		path = p.absolute(name, p.playbookDir())
	}
	content, err := hcltext.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("looks up a file that cannot be read: %w", err)
	}
	if !strings.HasPrefix(string(content), vaultHeader) {
		return strings.TrimRight(string(content), " \t\r\n"), nil
	}
	content, err = p.decrypt(string(content), true)
	if err != nil {
		return "", fmt.Errorf("looks up %s, which %w", path, err)
	}
	text := strings.TrimRight(string(content), " \t\r\n")
	s.learn(text)
	return text, nil
}

func (s *scope) lookUpPipe(command string) (string, error) {
	if text, known := s.piped[command]; known {
		return text, nil
	}
	p := s.inv.project
	printed, err := p.output(func(cmd *exec.Cmd) { cmd.Dir = p.playbookDir() }, "/bin/sh", "-c", command)
	if err != nil {
		return "", fmt.Errorf("looks up a command that failed: %w", err)
	}
	s.piped[command] = strings.TrimRight(string(printed), " \t\r\n")
	return s.piped[command], nil
}
