package system

import (
	"bytes"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Validation gives a step that writes files the argument validate. Embedding it is all that the step has to do.
type Validation struct {
	Validator DraftScript `arg:"validate" argv:"list" doc:"Read-only command that tests a draft of the new file at $FILE: a script, or a list of arguments. If it fails, the file is not changed."`
}

var (
	_ kind.Vetter   = (*Validation)(nil)
	_ kind.Scripted = (*Validation)(nil)
)

// DraftScript is a [Script] that is given a path as $FILE. In a list, that alone does not stay text.
type DraftScript Script

var fileVariable = regexp.MustCompile(`\$(FILE\b|\{FILE\})`)

// UnmarshalJSON implements json.Unmarshaler.
func (d *DraftScript) UnmarshalJSON(data []byte) error {
	if err := (*Script)(d).UnmarshalJSON(data); err != nil {
		return err
	}
	if !strings.Contains(string(*d), "$FILE") && !strings.Contains(string(*d), "${FILE") {
		return errors.New("the command does not use $FILE, so it would test the old file. Give it $FILE as the path")
	}
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) { // where a word with a dollar is in single quotes
		*d = DraftScript(fileVariable.ReplaceAllLiteralString(string(*d), `'"$FILE"'`))
	}
	return nil
}

// ScriptArgument implements kind.Scripted.
func (*Validation) ScriptArgument() string { return "validate" }

// Vet implements kind.Vetter.
func (v *Validation) Vet(ctx context.Context, req kind.Request, host kind.Writer, change kind.Change) error {
	if v.Validator == "" {
		return nil
	}
	dir, err := req.Host.RunDir(ctx)
	if err != nil {
		return err
	}
	for _, write := range change.Files() {
		if write.Remove {
			continue
		}
		d := draft{FileChange: write, scratch: path.Join(dir, req.ID+".scratch"), sensitive: req.Sensitive}
		if err := d.test(ctx, host, Script(v.Validator)); err != nil {
			return err
		}
	}
	return nil
}

// A draft is a file that is yet to be written.
type draft struct {
	kind.FileChange
	scratch   string // the directory that stands for the root while it is tested
	sensitive bool   // the step has a sensitive argument
}

//go:embed validation.sh
var validationScript string

// cleanupTime is for removing a draft once the step's own time is up.
const cleanupTime = 10 * time.Second

// name is the path by which programs read the file. It has no "..", which could lead out of the scratch directory.
func (d draft) name() string {
	if d.Old.Link != "" && !slices.Contains(strings.Split(d.Old.Link, "/"), "..") {
		return path.Clean(d.Old.Link)
	}
	return path.Clean(d.Old.Path)
}

func (d draft) test(ctx context.Context, host kind.Writer, validator Script) error {
	name := d.name()
	command := validator.command(map[string]string{"MIGRATE_SCRATCH": d.scratch, "FILE": name})
	command.Env["MIGRATE_VALIDATE"] = command.Script
	command.Env["MIGRATE_SHAPE"] = fmt.Sprintf("%o %d", d.NewMode()&0o777|0o400, len(d.Content))
	command.Script = validationScript
	command.Stdin = d.Content
	_, err := host.Run(ctx, command)
	if err == nil {
		return nil
	}
	exit, exited := errors.AsType[*kind.ExitError](err)
	if !exited || exit.Code > 128 { // the script may have been killed
		d.discard(ctx, host)
	}
	if !exited {
		return fmt.Errorf("validate gave no verdict on the draft of %s: %w", name, err)
	}
	exit.Stderr = d.shown(exit.Stderr, name)
	if exit.Code == notExecutable || exit.Code == notFound {
		return fmt.Errorf("validate could not run, so %s stays as it is. Correct the command, or install it in an "+
			"earlier step: %w", name, exit)
	}
	return fmt.Errorf("validate refused the draft of %s, so the file stays as it is. Correct the step or the file: %w",
		name, exit)
}

// discard does what it can. If the host is out of reach, its next claim removes the draft.
func (d draft) discard(ctx context.Context, host kind.Writer) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
	defer cancel()
	env := map[string]string{"MIGRATE_SCRATCH": d.scratch}
	_, _ = host.Run(ctx, kind.Command{Script: `rm -rf "$MIGRATE_SCRATCH"`, Env: env})
}

var (
	outputField = regexp.MustCompile(`\S+`)
	longWord    = regexp.MustCompile(`[\pL\pN]{4,}`)
)

// shown returns a validator's output with the file's own path, and without what it quotes of a private file. The engine
// hides whole lines and whole secrets, but a parser also quotes the one word that it stumbles on.
func (d draft) shown(output, name string) string {
	const othersRead = 0o004
	output = strings.NewReplacer(d.scratch, "", "\r\n", "\n").Replace(output)
	hidden := map[string]bool{}
	hide := func(content []byte) {
		for _, word := range longWord.FindAllString(strings.ToLower(string(content)), -1) {
			hidden[word] = true
		}
	}
	if d.sensitive || d.Old.Private || d.NewMode()&othersRead == 0 {
		hide(d.Old.Content)
		hide(d.Content)
	}
	output = kind.PrivateKey.ReplaceAllLiteralString(output, "(private key)")
	return outputField.ReplaceAllStringFunc(output, func(field string) string {
		words := longWord.FindAllString(strings.ToLower(strings.ReplaceAll(field, name, " ")), -1)
		if slices.ContainsFunc(words, func(word string) bool { return hidden[word] }) {
			return "(private)"
		}
		return field
	})
}
