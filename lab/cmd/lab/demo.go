package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
	"github.com/migrate/migrate/lab/loopback"
)

// killAt is the line of apply's output at which the demo kills it.
const killAt = "checkpoint.listening"

func demoCommand(bin programs) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Move a cluster under writes, kill migrate part-way, resume, and roll back",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), bin) },
	}
}

type demo struct {
	bin     programs
	lab     *lab.Lab
	cluster *etcd.Cluster
}

func runDemo(ctx context.Context, bin programs) (err error) {
	if err := bin.need("migrate", "etcd"); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "migrate-demo-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	heading("Starting three etcd members on public addresses, and a client that keeps writing")
	d := demo{bin: bin}
	d.lab, err = loopback.Start(loopback.Config{Dir: dir, Hosts: 3, Fake: bin.path("lab-fake")})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.lab.Close()) }()
	config := etcd.Config{Binary: bin.path("etcd"), Layouts: []etcd.Layout{etcd.Env, etcd.Flags, etcd.YAML}}
	d.cluster, err = etcd.Start(ctx, d.lab, config)
	if err != nil {
		return err
	}
	writer, err := d.cluster.StartWriter(ctx)
	if err != nil {
		return err
	}
	defer writer.Stop()

	if err := d.thereAndBack(ctx); err != nil {
		return err
	}

	heading("Reading the writes back")
	if err := writer.WaitForMore(ctx, 1); err != nil {
		return err
	}
	report, err := writer.Finish(ctx)
	if err != nil {
		return err
	}
	fmt.Println(report)
	if len(report.Lost) > 0 {
		return fmt.Errorf("acknowledged writes were lost, the first being %s", report.Lost[0])
	}
	return nil
}

func (d demo) thereAndBack(ctx context.Context) error {
	members, err := d.showMembers(ctx)
	if err != nil {
		return err
	}
	files, err := d.cluster.Files(ctx)
	if err != nil {
		return err
	}
	if err := d.move(ctx); err != nil {
		return err
	}

	heading("The members are on the private network")
	moved := slices.Clone(members)
	for i, h := range d.cluster.Hosts {
		moved[i].PeerURLs = []string{etcd.URL(h.Private, etcd.PeerPort)}
		moved[i].ClientURLs = []string{etcd.URL(h.Private, etcd.ClientPort)}
	}
	if err := d.expectMembers(ctx, moved); err != nil {
		return err
	}
	if err := d.migrate(ctx, "rollback", "--yes"); err != nil {
		return err
	}

	heading("The members are back on the public network")
	if err := d.expectMembers(ctx, members); err != nil {
		return err
	}
	restored, err := d.cluster.Files(ctx)
	if err != nil {
		return err
	}
	if changes := files.Diff(restored); len(changes) > 0 {
		return fmt.Errorf("the rollback did not restore every file:\n%s", strings.Join(changes, "\n"))
	}
	fmt.Println("Every setting and certificate is as it was, byte for byte.")
	return nil
}

func (d demo) move(ctx context.Context) error {
	playbook := []string{
		"etcd-private-ips", "-i", "inventory.hcl", "--var", "private_cidr=" + d.lab.PrivateCIDR.String(),
	}
	consent := []string{"--yes", "--approve", "all"}
	if err := d.migrate(ctx, append([]string{"plan"}, playbook...)...); err != nil {
		return err
	}
	if err := killPartWay(d.command(ctx, slices.Concat([]string{"apply"}, playbook, consent))); err != nil {
		return err
	}
	heading("Killed migrate with SIGKILL, part-way through")
	if err := d.migrate(ctx, "status"); err != nil {
		return err
	}
	return d.migrate(ctx, append([]string{"resume"}, consent...)...)
}

// command shows a command line of migrate, and prepares to run it.
func (d demo) command(ctx context.Context, args []string) *exec.Cmd {
	fmt.Printf("\n$ migrate %s\n", strings.Join(args, " "))
	cmd := d.lab.Command(ctx, d.bin.path("migrate"), args...)
	cmd.Stderr = os.Stderr
	return cmd
}

func (d demo) migrate(ctx context.Context, args ...string) error {
	cmd := d.command(ctx, args)
	cmd.Stdout = os.Stdout
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("migrate %s: %w", args[0], err)
	}
	return nil
}

func killPartWay(cmd *exec.Cmd) error {
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		fmt.Println(lines.Text())
		if strings.Contains(lines.Text(), killAt) {
			err := cmd.Process.Kill()
			_ = cmd.Wait()
			return err
		}
	}
	return errors.Join(fmt.Errorf("migrate apply ended before %s", killAt), cmd.Wait())
}

func (d demo) showMembers(ctx context.Context) ([]etcd.Member, error) {
	members, err := d.cluster.Members(ctx)
	for _, member := range members {
		fmt.Println(member)
	}
	return members, err
}

func (d demo) expectMembers(ctx context.Context, want []etcd.Member) error {
	members, err := d.showMembers(ctx)
	if err == nil && !reflect.DeepEqual(members, want) {
		return fmt.Errorf("the members should be %v", want)
	}
	return err
}

func heading(text string) { fmt.Printf("\n== %s\n", text) }
