package sshconn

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

// direct runs every command on the session's own output.
type direct struct{ *Conn }

func (c direct) Run(ctx context.Context, command Command) (Result, error) {
	command.Direct = true
	return c.Conn.Run(ctx, command)
}

func testDirect(t *testing.T, h host, conn *Conn) {
	r := direct{conn}
	for _, test := range []func(*testing.T, runner, string){testResults, testBadCommands, testBinaryData} {
		test(t, r, "")
	}
	_, err := r.Run(t.Context(), Command{Script: "yes"})
	wantError(t, err, ErrTooMuchOutput)
	works(t, r)
	testTimeout(t, r, h.dir)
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
