package engine

import (
	"context"
	"time"

	"github.com/migrate/migrate/engine/internal/sshconn"
)

// Prompter asks the operator what a login lacks: a key's passphrase, a login or
// sudo password, or whether an unknown host key is the right one. It keeps the
// answers in memory, so engines that share one ask nothing twice.
type Prompter struct {
	logins *sshconn.Prompter
}

// NewPrompter returns one that calls secret and confirm, never two at a time.
// secret must not echo, and returns "" to refuse. A question may hold a server's words.
func NewPrompter(secret func(question string) string, confirm func(question string) bool) *Prompter {
	return &Prompter{sshconn.NewPrompter(secret, confirm)}
}

func (p *Prompter) remote() *sshconn.Prompter {
	if p == nil {
		return nil
	}
	return p.logins
}

// within bounds ctx by a timeout, which does not run while a login waits for the operator.
func (e *Engine) within(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	return e.Prompter.remote().WithTimeout(ctx, timeout, timeoutError(timeout))
}
