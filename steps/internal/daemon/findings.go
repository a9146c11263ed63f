package daemon

import (
	"context"
	"path"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
)

// Findings is an audit as doctor reports it. What a run could be allowed to bring in is a warning.
func Findings(ctx context.Context, host kind.Reader, d Daemon) ([]diagnosis.Finding, error) {
	changes, err := d.Audit(ctx, kind.Request{Host: host, Direction: kind.Forward, Own: &kind.OwnWork{}})
	var all []diagnosis.Finding
	for _, change := range changes {
		f := diagnosis.Finding{
			Kind: change.Kind, Warning: !change.Forbidden, Host: host.Name(), Evidence: change.Problem,
			Cause:    "A crash or a reboot would do the same. " + change.Cure,
			Cure:     d.Advice().Restart,
			CureHost: host.Name(),
		}
		switch {
		case change.Kind == secondManifest:
			f.Cause = "The kubelet reads every file there whose name does not start with a dot. " + change.Cure
			f.Cure = "mv " + shell.Word(change.Subject) + " " + shell.Word(path.Dir(path.Dir(change.Subject))+"/")
		case wouldReset(changes):
			f.Cure = d.Advice().Show
		}
		all = append(all, f)
	}
	return all, err
}
