//go:build e2e

package e2e

import (
	"fmt"
	"strings"
)

// A workload is the same changes for each tool. Of every 20 steps, 10 write a file, 5 edit a key and 5 run a command.
type workload struct {
	steps int
	dir   string // on each host
}

// reset makes every step one that changes something.
func (w workload) reset() string {
	return fmt.Sprintf("rm -rf %s && mkdir -p %[1]s && echo '# Settings.' >%[1]s/env", w.dir)
}

// each joins a text for each step, in which %[1]d is its number and %[2]s the folder.
func (w workload) each(file, key, command string) string {
	var text strings.Builder
	for i := range w.steps {
		fmt.Fprintf(&text, []string{file, key, file, command}[i%4], i, w.dir)
	}
	return text.String()
}

const (
	fileStep = `step "file" "s%[1]d" {
  hosts   = group.all
  path    = "%[2]s/file%[1]d"
  content = "number %[1]d\n"
}
`
	keyStep = `step "env" "s%[1]d" {
  hosts = group.all
  path  = "%[2]s/env"
  set   = { KEY%[1]d = %[1]d }
}
`
	commandStep = `step "command" "s%[1]d" {
  hosts     = group.all
  done_when = "test -e %[2]s/mark%[1]d"
  run       = "touch %[2]s/mark%[1]d"
  undo      = "rm -f %[2]s/mark%[1]d"
}
`
)

func (w workload) playbook() string {
	return w.each(fileStep, keyStep, commandStep)
}

func (w workload) play() string {
	return "- hosts: all\n  gather_facts: false\n  become: true\n  tasks:\n" + w.each(
		"  - copy: {dest: %[2]s/file%[1]d, content: \"number %[1]d\\n\"}\n",
		"  - lineinfile: {path: %[2]s/env, regexp: ^KEY%[1]d=, line: KEY%[1]d=%[1]d}\n",
		"  - command: {cmd: touch %[2]s/mark%[1]d, creates: %[2]s/mark%[1]d}\n")
}

// script only writes a file for each step.
func (w workload) script() string {
	const write = "echo number %[1]d >%[2]s/file%[1]d\n"
	return w.each(write, write, write)
}
