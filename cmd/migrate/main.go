// Command migrate runs migration playbooks on live clusters, with checkpoints and rollback.
package main

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/progress"
	"github.com/migrate/migrate/internal/report"
)

// The exit codes.
const (
	exitOK         = 0
	exitError      = 1 // and nothing was changed
	exitChanges    = 2
	exitRolledBack = 3
	exitPartWay    = 4
	exitPaused     = 5
)

func main() {
	tuneCollector()
	os.Exit(run(os.Args[1:], os.Stdin, os.Stdout, os.Stderr, func(engine.Event) {}))
}

// app is one invocation.
type app struct {
	console        *progress.Console
	stdout, stderr io.Writer // the console's
	prompt         *prompt
	observe        func(engine.Event)
	stop           <-chan struct{}

	stateDir string
	verbose  bool
	full     bool
	reason   string
	ssh      sshClient
	vault    vaultOptions
	format   report.Format // of apply, resume and rollback
	dryRun   bool
	hostWait time.Duration

	allowSudoLog bool

	args  []string
	cmd   *cobra.Command // the one that args name
	away  []string       // the hosts that do not answer
	begun bool           // the command has created a run

	status *engine.Status // where the command has left its run, if it changed one
	exit   int
}

// run returns the exit code. observe sees each event after it is printed.
func run(args []string, stdin *os.File, stdout, stderr io.Writer, observe func(engine.Event)) int {
	console := progress.NewConsole(stdout, stderr)
	ctx, stop, release := onSignals(context.Background(), console.Stderr())
	defer release()
	defer console.Close(stop)
	a := &app{
		console: console,
		stdout:  console.Stdout(),
		stderr:  console.Stderr(),
		prompt:  newPrompt(stdin, console, stop),
		observe: observe,
		stop:    stop,
		ssh:     builtinSSH,
		args:    args,
	}

	root := &cobra.Command{
		Use:   "migrate",
		Short: "Run risky one-off changes on live clusters, with checkpoints and rollback",
		Long: `Run risky one-off changes on live clusters, with checkpoints and rollback.

Exit codes:
  0  done, or stopped where --until asked
  1  error, and nothing was changed
  2  the plan has changes (only with --detailed-exitcode), or doctor, rehearse or inventory --ping found a fault
  3  failed, and rolled back to the last checkpoint or the start
  4  failed or interrupted part-way: needs resume or rollback
  5  paused for approval`,
		SilenceErrors: true, SilenceUsage: true,
		PersistentPreRun: func(cmd *cobra.Command, _ []string) { a.cmd = cmd },
	}
	root.PersistentFlags().StringVar(&a.stateDir, "state-dir", defaultStateDir, "`directory` for the journals of runs")
	root.PersistentFlags().BoolVarP(&a.verbose, "verbose", "v", false, "show the commands that are run on hosts")
	root.PersistentFlags().BoolVar(&a.full, "full", false,
		"show plans and errors host by host, with every check; MIGRATE_FULL=1 does the same")
	root.PersistentFlags().
		Var(&a.ssh, "ssh", "SSH client to use: builtin, or openssh for features that only ssh has")
	root.PersistentFlags().BoolVar(&a.allowSudoLog, "allow-sudo-log", false,
		"accept hosts whose sudo records all input and output, including keys and secrets")
	// the flag exists
	_ = root.RegisterFlagCompletionFunc("ssh",
		cobra.FixedCompletions([]cobra.Completion{"builtin", "openssh"}, cobra.ShellCompDirectiveNoFileComp))
	root.AddCommand(append(a.commands(), manpagesCommand())...)
	a.ansibleFlags(root)
	root.SetFlagErrorFunc(usageError)
	root.SetArgs(args)
	root.SetOut(a.stdout)
	root.SetErr(a.stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		a.showError(err)
		a.exit = exitError
	}
	a.showExit()
	return a.exit
}

// detail is how much of a plan or an error is shown.
func (a *app) detail() report.Detail {
	if a.full || os.Getenv("MIGRATE_FULL") == "1" {
		return report.Full
	}
	return report.Short
}

func usageError(cmd *cobra.Command, err error) error {
	return errors.New(err.Error() + "\nUsage: " + cmd.UseLine() + "\nFor more: " + cmd.CommandPath() + " --help")
}

// positional checks the number of arguments.
func positional(check cobra.PositionalArgs) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if err := check(cmd, args); err != nil {
			return usageError(cmd, err)
		}
		return nil
	}
}
