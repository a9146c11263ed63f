package etcd

import (
	"context"
	"errors"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/daemon"
	"github.com/migrate/migrate/steps/internal/installer"
)

// Manager is the data that says whether a running program keeps a member's settings, and would take back an edit.
type Manager struct {
	Override Override `arg:"override" doc:"Overrides for the member, as in etcd_member."`
	Name     string   `out:"name" doc:"Program that manages the settings: rke2, k3s, rancher, or empty for none."`
}

// ManagerKind defines the data "etcd_manager".
func ManagerKind() kind.Kind {
	return kind.Kind{
		Name: "etcd_manager",
		Data: &Manager{},
		Summary: "Finds the program, if any, that manages the settings of the host's member and would revert your " +
			"edits.",
		Example: `data "etcd_manager" "manager" {
  hosts = group.etcd
}
`,
	}
}

// Read implements kind.Data.
func (m *Manager) Read(ctx context.Context, req kind.Request) error {
	unit, err := findEtcd(ctx, req.Host, m.Override["unit"])
	if distribution, ok := errors.AsType[embeddedError](err); ok {
		m.Name = string(distribution)
		return nil
	}
	if err != nil || unit != daemon.DockerPrefix+"etcd" {
		return err
	}
	launched, err := installer.LaunchedByRancher(ctx, req.Host)
	if launched {
		m.Name = "rancher"
	}
	return err
}
