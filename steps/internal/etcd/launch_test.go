package etcd

import (
	"strings"
	"testing"

	"github.com/migrate/migrate/steps/internal/daemon"
)

func TestDataThatANewContainerWouldLack(t *testing.T) {
	cases := map[string]bool{"--data-dir=/data/a": false, "--data-dir=/database": true, "--name=a": true}
	for flag, lost := range cases {
		in := &installation{
			process: process{args: []string{"etcd", flag}, dir: "/"},
			view:    &daemon.Container{Mounts: map[string]string{"/data": "/srv/etcd"}},
		}
		var d Discovery
		err := d.readFragility(t.Context(), nil, in)
		if err != nil || strings.Contains(d.Fragile, "no volume") != lost {
			t.Errorf("with %s: %q, %v", flag, d.Fragile, err)
		}
	}
}

func TestANewVariableGoesBeforeTheImage(t *testing.T) {
	source := Source{Format: formatLiteral, Key: "ExecStart"}.beside("name")
	unit, err := source.write([]byte("[Service]\nExecStart=docker run --name box etcd\n"), "name", "n2")
	printsAs(t, "the error", err, "<nil>")
	printsAs(t, "the unit", string(unit), "[Service]\nExecStart=docker run -e ETCD_NAME=n2 --name box etcd\n")
}
