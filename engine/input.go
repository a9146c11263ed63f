package engine

// Input names a playbook and what it runs on.
type Input struct {
	Playbook  string // a file, a folder with main.hcl, or a bundled name
	Inventory string // a file
	Variables Variables
}

// Variables are values for a playbook's variables. Later ones win, in the order of the fields.
type Variables struct {
	Environment []string // as os.Environ gives it; MIGRATE_VAR_NAME sets NAME, if the playbook has that
	Files       []string // HCL or JSON
	Values      []string // each NAME=VALUE
}
