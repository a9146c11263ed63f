package etcd

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// etcd's data holds the cluster's secrets, so it only ever passes through the controller's memory, a piece at a time.
const pieceSize = 4 << 20

// remoteFile implements io.Reader for a file of any size on a host.
type remoteFile struct {
	fetch func(piece int) (string, error)
	next  int
	rest  strings.Reader
}

func openRemote(ctx context.Context, host kind.Reader, name string) *remoteFile {
	return &remoteFile{fetch: func(piece int) (string, error) {
		return host.Query(ctx, kind.Command{
			Script: fmt.Sprintf(`exec dd if="$FILE" bs=%d skip=%d count=1`, pieceSize, piece),
			Env:    map[string]string{"FILE": name},
		})
	}}
}

func (f *remoteFile) Read(p []byte) (int, error) {
	if f.rest.Len() == 0 {
		piece, err := f.fetch(f.next)
		if err != nil {
			return 0, withoutData(err)
		}
		f.next++
		f.rest.Reset(piece)
	}
	return f.rest.Read(p)
}

func withoutData(err error) error {
	if exit, ok := errors.AsType[*kind.ExitError](err); ok {
		exit.Stdout = ""
	}
	return err
}

// upload makes a file of the pieces that produce hands over. It appears only once it is whole.
func upload(ctx context.Context, host *kind.Host, name string, produce func(save func([]byte) error) error) error {
	onFile := func(script string, input []byte) error {
		_, err := host.Run(ctx, kind.Command{
			Script: "set -e; umask 077; " + script,
			Env:    map[string]string{"FILE": name},
			Stdin:  input,
		})
		return err
	}
	if err := onFile(`: >"$FILE.part"`, nil); err != nil {
		return err
	}
	whole := sha256.New()
	err := produce(func(piece []byte) error {
		whole.Write(piece)
		return onFile(`cat >>"$FILE.part"`, piece)
	})
	if err == nil {
		err = onFile(fmt.Sprintf(`sum=$(sha256sum <"$FILE.part")
[ "${sum%%%% *}" = %x ] || { echo "the file did not arrive whole" >&2; exit 1; }
sync "$FILE.part"; mv "$FILE.part" "$FILE"; sync "${FILE%%/*}"`, whole.Sum(nil)), nil)
	}
	if err != nil && !errors.Is(err, kind.ErrUnknownOutcome) {
		_ = onFile(`rm -f "$FILE.part"`, nil) // the first error is the one to report
	}
	return err
}

// inPieces is what upload takes, for a reader.
func inPieces(r io.Reader) func(save func([]byte) error) error {
	return func(save func([]byte) error) error {
		for {
			piece, err := io.ReadAll(io.LimitReader(r, pieceSize))
			if err != nil || len(piece) == 0 {
				return err
			}
			if err := save(piece); err != nil {
				return err
			}
		}
	}
}
