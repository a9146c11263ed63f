// Command lab runs loopback hosts to try migrate on. It needs no root, and finds etcd, lab-fake and migrate beside
// its own executable.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"
)

func main() { os.Exit(run()) }

func run() int {
	// With SIGPIPE caught, a reader that goes away does not end the program before it has cleaned up.
	// Any broken socket raises it too, so it is no reason to stop.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	self, err := os.Executable()
	if err == nil {
		err = rootCommand(programs{self}).ExecuteContext(ctx)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "lab:", err)
		return 1
	}
	return 0
}

func rootCommand(bin programs) *cobra.Command {
	root := &cobra.Command{
		Use:               "lab",
		Short:             "Run hosts on loopback to try migrate on",
		SilenceUsage:      true,
		SilenceErrors:     true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(serveCommand(bin), upCommand(bin), downCommand(), demoCommand(bin))
	return root
}

// programs locates this program and those that were built with it.
type programs struct{ self string }

func (p programs) path(name string) string { return filepath.Join(filepath.Dir(p.self), name) }

// need fails unless the named programs are there.
func (p programs) need(names ...string) error {
	for _, name := range names {
		if _, err := os.Stat(p.path(name)); err != nil {
			return fmt.Errorf("%s must be built into the same folder as lab: %w", name, err)
		}
	}
	return nil
}
