package main

import (
	"bytes"
	"encoding/json"
	"io"
	"log"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/migrate/migrate/engine"
)

// hooksVariable hands a controller its hooks, as JSON.
const hooksVariable = "MIGRATE_TEST_HOOKS"

// A hook acts once, at the first event that it matches. The run waits for it.
type hook struct {
	Event  string // words, each the event's record number, type, direction, block, host or key, or in its message
	Action string // kill, ctrlC, or a shell script
}

const kill, ctrlC = "kill", "ctrl-c"

// exitBadHook is an exit code that migrate itself never gives.
const exitBadHook = 99

// controller is migrate's main, with an observer that runs hooks.
func controller() {
	var hooks []hook
	if text := os.Getenv(hooksVariable); text != "" {
		must(json.Unmarshal([]byte(text), &hooks))
		must(os.Unsetenv(hooksVariable))
	}
	heard := make(acknowledger, 1)
	code := run(os.Args[1:], os.Stdin, os.Stdout, io.MultiWriter(os.Stderr, heard), func(event engine.Event) {
		hooks = slices.DeleteFunc(hooks, func(h hook) bool {
			matches := h.matches(event)
			if matches {
				h.act(heard)
			}
			return matches
		})
	})
	if len(hooks) > 0 {
		log.Printf("migrate gave exit code %d, and no event matched %q", code, hooks[0].Event)
		code = exitBadHook
	}
	os.Exit(code)
}

func (h hook) matches(event engine.Event) bool {
	facts := []string{
		strconv.Itoa(event.Seq), string(event.Type), string(event.Direction), event.Block, event.Host, event.Key,
	}
	facts = append(facts, strings.Fields(event.Message)...)
	return !slices.ContainsFunc(strings.Fields(h.Event), func(word string) bool {
		return !slices.Contains(facts, word)
	})
}

func (h hook) act(heard acknowledger) {
	switch h.Action {
	case kill:
		must(syscall.Kill(os.Getpid(), syscall.SIGKILL))
		select {}
	case ctrlC:
		must(syscall.Kill(os.Getpid(), syscall.SIGINT))
		<-heard
	default:
		cmd := exec.Command("/bin/sh", "-c", h.Action)
		cmd.Stdout = os.Stdout
		cmd.Stderr = os.Stderr
		must(cmd.Run())
	}
}

// acknowledger is a writer that tells when migrate has answered a Ctrl-C.
type acknowledger chan struct{}

func (a acknowledger) Write(text []byte) (int, error) {
	if bytes.Contains(text, []byte("Ctrl-C")) {
		select {
		case a <- struct{}{}:
		default:
		}
	}
	return len(text), nil
}

// must ends one of the test binary's programs if err is set.
func must(err error) {
	if err != nil {
		log.Print(err)
		os.Exit(exitBadHook)
	}
}
