package rancher

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/diagnosis"
	"github.com/migrate/migrate/internal/shell"
	"github.com/migrate/migrate/steps/internal/pki"
)

// Doctor is the data that says whether a server's supervisor serves a stale certificate. It sends no name, so it changes nothing.
type Doctor struct {
	Unit      string `arg:"unit" doc:"The server's unit, if it is not a usual one."`
	Inventory string `arg:"inventory" doc:"The inventory, as a cure should name it."`

	Findings []diagnosis.Finding `out:"findings" doc:"What doctor prints."`
}

// Read implements engine.Data.
func (d *Doctor) Read(ctx context.Context, req engine.Request) error {
	err := d.examine(ctx, req)
	f := diagnosis.Finding{Kind: "unexamined", Host: req.Host.Name(), Cause: "What is wrong there is not known. Mend that, and look again.", Cure: "migrate doctor -i " + d.Inventory}
	if stale, ok := errors.AsType[*staleError](err); ok {
		names, _ := json.Marshal(strings.Split(join(stale.missing), ", ")) // strings always have a JSON form
		f.Kind, f.Cause = "stale-supervisor-certificate", "The name is in tls-san and in the API's certificate, but the supervisor serves the one from its cache. Nodes cannot join by that name."
		f.Cure = fmt.Sprintf("migrate apply add-tls-san -i %s --var %s", d.Inventory, shell.Word("names="+string(names)))
	}
	if err != nil {
		f.Evidence = err.Error()
		d.Findings = []diagnosis.Finding{f}
	}
	return nil
}

func (d *Doctor) examine(ctx context.Context, req engine.Request) error {
	found, err := req.Host.Query(ctx, engine.Command{Script: `[ ! -d /etc/rancher ] && [ ! -d /var/lib/rancher ] || [ -e /etc/kubernetes/kubelet.conf ] || echo rancher`})
	if err != nil || found == "" {
		return err
	}
	server := Discovery{WantUnit: d.Unit}
	if err := server.Read(ctx, req); err != nil || !server.IsServer {
		return err
	}
	names := make([]pki.SAN, len(server.Names))
	for i, name := range server.Names {
		if err := names[i].UnmarshalText([]byte(name)); err != nil {
			return err
		}
	}
	supervisor, err := server.client(ctx, req.Host)
	if err != nil {
		return err
	}
	return supervisor.serves(ctx, server.local(server.Ports[0]), "", names)
}
