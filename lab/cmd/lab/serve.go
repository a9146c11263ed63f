package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/internal/flock"
	"github.com/migrate/migrate/lab/loopback"
)

// ready is the last line that serve prints.
const ready = "ready"

type server struct {
	bin     programs
	dir     string
	hosts   int
	etcd    bool
	layouts []string
	pidFile string
}

func serveCommand(bin programs) *cobra.Command {
	s := server{bin: bin}
	cmd := &cobra.Command{
		Use:   "serve --dir DIR",
		Short: `Start hosts, describe them as KEY=value lines, print "ready", and serve until input ends or SIGTERM`,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return s.serve(cmd.Context()) },
	}
	flags := cmd.Flags()
	flags.StringVar(&s.dir, "dir", "", "folder for the inventory and the hosts' files")
	flags.IntVar(&s.hosts, "hosts", 3, "number of hosts")
	flags.BoolVar(&s.etcd, "etcd", false, "run an etcd member on each host")
	flags.StringSliceVar(&s.layouts, "layout", []string{"env"},
		"where each member in turn keeps its settings: env, flags, yaml or args")
	flags.StringVar(&s.pidFile, "pid-file", "", "ignore input, and keep this file locked with the process ID in it")
	_ = cmd.MarkFlagRequired("dir")
	return cmd
}

func (s *server) serve(ctx context.Context) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	if s.pidFile != "" {
		lock, err := flock.Try(s.pidFile)
		if err != nil {
			return err
		}
		defer lock.Release()
		if err := os.WriteFile(s.pidFile, fmt.Appendln(nil, os.Getpid()), 0o644); err != nil {
			return err
		}
	}

	l, err := loopback.Start(loopback.Config{Dir: s.dir, Hosts: s.hosts, Fake: s.bin.path("lab-fake")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Close()) }()
	if s.etcd {
		if err := s.startCluster(ctx, l); err != nil {
			return err
		}
	}
	describe(l)

	if s.pidFile == "" {
		go func() {
			_, _ = io.Copy(io.Discard, os.Stdin)
			stop()
		}()
	}
	<-ctx.Done()
	return nil
}

func (s *server) startCluster(ctx context.Context, l *lab.Lab) error {
	if err := s.bin.need("etcd"); err != nil {
		return err
	}
	config := etcd.Config{Binary: s.bin.path("etcd")}
	for _, layout := range s.layouts {
		config.Layouts = append(config.Layouts, etcd.Layout(layout))
	}
	_, err := etcd.Start(ctx, l, config)
	return err
}

func describe(l *lab.Lab) {
	fmt.Printf("INVENTORY=%s\nPRIVATE_CIDR=%s\n", l.Inventory(), l.PrivateCIDR)
	for _, h := range l.Hosts {
		fmt.Printf("%s_PUBLIC=%s\n%[1]s_PRIVATE=%[3]s\n%[1]s_SSH=%[4]s\n%[1]s_ROOT=%[5]s\n",
			strings.ToUpper(h.Name), h.Public, h.Private, h.SSH, h.Root)
	}
	fmt.Println(ready)
}
