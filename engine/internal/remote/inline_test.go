package remote

import (
	"context"
	"testing"
)

// inlined runs every command inline.
type inlined struct{ *Conn }

func (c inlined) Run(ctx context.Context, command Command) (Result, error) {
	command.Inline = true
	return c.Conn.Run(ctx, command)
}

func testInline(t *testing.T, _ host, conn *Conn) {
	r := inlined{conn}
	for _, test := range []func(*testing.T, runner, string){testResults, testBadCommands, testBinaryData} {
		test(t, r, "")
	}
	expect(t, r, "cd /; umask 777; left=over; exit 0", "")
	expect(t, r, `[ "$PWD" != / ] && [ "$(umask)" != 0777 ] && echo "${left-clean}"`, "clean\n")
	for _, script := range []string{"yes", "yes >&2", "head -c 5000000 /dev/zero"} {
		_, err := r.Run(t.Context(), Command{Script: script})
		wantError(t, err, ErrTooMuchOutput)
		works(t, r)
	}
}

func testInlineAfterLoss(t *testing.T, h host, conn *Conn) {
	started, proceed, ended := newFifo(t, h.dir, "started"), newFifo(t, h.dir, "proceed"), newFifo(t, h.dir, "ended")
	wait := background(t.Context(), inlined{conn}, "echo >started; read x <proceed; seq 50000; while echo unheard >&2; do :; done; echo on >ended")
	started.receive(t)
	h.Drop()
	_, err := wait()
	wantError(t, err, ErrLost, "connection was lost")
	proceed.signal(t)
	if said := ended.receive(t); said != "on\n" {
		t.Errorf("after the loss it said %q", said)
	}
}
