package etcd

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine/kind"
)

// freeSpace returns the bytes that are free where a file is, or would be made.
func freeSpace(ctx context.Context, host kind.Reader, name string) (int64, error) {
	output, err := host.Query(ctx, kind.Command{
		Script: `until [ -e "$FILE" ]; do FILE=$(dirname "$FILE"); done
df -Pk "$FILE" | { read -r _ && read -r _ _ _ free _ && echo "$free"; }`,
		Env: map[string]string{"FILE": name},
	})
	if err != nil {
		return 0, err
	}
	kib, err := strconv.ParseInt(strings.TrimSpace(output), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("cannot tell the free space for %s: %w", name, err)
	}
	return kib << 10, nil
}

// requireRoom leaves some to spare, because a new log takes 128 MB at once.
func requireRoom(ctx context.Context, host kind.Reader, name string, size int64) error {
	size += 192 << 20
	free, err := freeSpace(ctx, host, name)
	if err == nil && free < size {
		return fmt.Errorf("this takes %d MiB for %s, and its disk has only %d MiB free. Make room first",
			size>>20, name, free>>20)
	}
	return err
}

// exists reports whether any of the paths does.
func exists(ctx context.Context, host kind.Reader, paths ...string) (bool, error) {
	output, err := host.Query(ctx, kind.Command{
		Script: `while IFS= read -r file; do [ ! -e "$file" ] || exec echo yes; done`,
		Stdin:  []byte(strings.Join(paths, "\n") + "\n"),
	})
	return output != "", err
}
