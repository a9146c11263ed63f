package engine

import "github.com/migrate/migrate/engine/internal/hcltext"

// Input names a playbook and what it runs on.
type Input struct {
	Playbook  string // a file, a folder with main.hcl, or a bundled name
	Inventory string // a file in any form, a folder of Ansible's files, or hosts with commas between them
	Variables Variables
	Groups    Groups
	Approved  []string // for [Engine.Plan], the names of [Unplanned] changes. An apply has them in its options

	pipes hcltext.Pipes // set where one call loads the playbook several times
}

// Groups gives, for a group that a playbook names, the inventory's groups whose hosts it stands for.
type Groups map[string][]string

// Variables are values for a playbook's variables. Later ones win, in the order of the fields.
type Variables struct {
	Environment []string // as os.Environ gives it; MIGRATE_VAR_NAME sets NAME, if the playbook has that
	Files       []string // HCL or JSON
	Values      []string // each NAME=VALUE
}
