package engine

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/internal/playbook"
)

// room tells room.sh what to do with a host's reserve. Only a rollback may spend it.
func (f *fleet) room(host string) string {
	switch {
	case host == playbook.Local:
		return ""
	case f.retreating:
		return "spend"
	}
	return "keep"
}

// noSpace is how programs name a full disk. A shell's own commands may say no more than "I/O error".
const noSpace = "No space left on device"

// explainFull replaces the error of a script that writes to the engine's folder, if the disk there is full.
func (l *link) explainFull(ctx context.Context, err error) error {
	exit, ok := errors.AsType[*ExitError](err)
	if !ok || strings.HasPrefix(exit.Stderr, "migrate:") {
		return err
	}
	if !strings.Contains(exit.Stderr, noSpace) {
		if !strings.Contains(exit.Stderr, "I/O error") {
			return err
		}
		const fewBlocks = 16
		output, _ := l.query(ctx, Command{Script: script(map[string]string{"dir": l.dir}) + `stat -f -c %a "$dir"`, inline: true})
		if free, parseErr := strconv.Atoi(strings.TrimSpace(output)); parseErr != nil || free > fewBlocks {
			return err
		}
	}
	return &diskFullError{l.dir}
}

type diskFullError struct{ folder string }

func (e *diskFullError) Error() string {
	return fmt.Sprintf("the disk that holds %s is full. Free some space on it, and try again", e.folder)
}
