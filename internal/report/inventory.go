package report

import (
	"io"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/internal/report/doc"
)

type inventoryValue struct {
	envelope
	*engine.Roster
}

// Inventory writes what was understood of an inventory, and how its hosts answered if they were tried.
func Inventory(w io.Writer, format Format, roster *engine.Roster) error {
	form := map[string]string{
		"native":         "the native form",
		"ansible-ini":    "Ansible's INI form",
		"ansible-yaml":   "Ansible's YAML form",
		"ansible-json":   "the JSON of ansible-inventory",
		"ansible-folder": "a directory of Ansible's inventories",
		"rke":            "RKE's cluster.yml",
		"host-list":      "a list of hosts",
	}[roster.Form]
	title := []doc.Block{
		doc.Heading{Level: 1, Text: "Inventory"},
		doc.Words(doc.Count(len(roster.Hosts), "host") + ", read as " + form + "."),
	}
	if roster.Form == "ansible-json" {
		title = append(title, doc.Words("Any value in it may be out of a vault, so only addresses, "+
			"switches and small numbers are shown."))
	}
	var details []doc.Block
	for _, host := range roster.Hosts {
		details = append(details, doc.Heading{Level: 2, Text: "Host " + host.Name}, hostFacts(host))
	}
	groups := doc.Table{Columns: []string{"Group", "Hosts, in order"}}
	for _, group := range roster.Groups {
		groups.Rows = append(groups.Rows, []doc.Line{doc.Code(group.Name), doc.Words(strings.Join(group.Hosts, ", "))})
	}
	overview := append([]doc.Block{doc.Heading{Level: 2, Text: "Groups"}, groups}, pingBlocks(roster.Hosts)...)
	document := doc.Document{Summary: slices.Concat(title, overview), Body: details}
	if format == Text { // on a terminal, the last lines are the ones that are seen
		document = doc.Document{Body: slices.Concat(title, details, overview)}
	}
	return write(w, format, document, inventoryValue{envelope{FormatVersion, "inventory"}, roster})
}

func hostFacts(host engine.RosterHost) doc.Facts {
	var jumps, vars, unusable []doc.Line
	for _, jump := range host.Jumps {
		jumps = append(jumps, loginLine(jump))
	}
	for _, name := range slices.Sorted(maps.Keys(host.Vars)) {
		vars = append(vars, doc.Code(name+" = "+unescapeHTML.Replace(string(host.Vars[name]))))
	}
	for _, v := range host.Unusable {
		unusable = append(unusable, doc.Code(v.Name).Words(" "+v.Reason+", at ").Code(v.File+":"+strconv.Itoa(v.Line)))
	}
	login := loginLine(host.SSH)
	if host.UnsupportedConnection != "" {
		login = doc.Words("none: " + host.UnsupportedConnection + ".")
	}
	return doc.Facts{
		fact("Login", login),
		fact("Through", jumps...),
		fact("Groups", doc.Lines(strings.Join(host.Groups, ", "))...),
		fact("Vars", vars...),
		fact("Unusable", unusable...),
	}
}

// unescapeHTML matches a doubled backslash too, so that what follows one is left alone.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func loginLine(login engine.Login) doc.Line {
	target := login.Address
	if login.Port != 0 {
		target = net.JoinHostPort(target, strconv.Itoa(login.Port))
	}
	if login.User != "" {
		target = login.User + "@" + target
	}
	args := slices.Clone(login.Args)
	for i, arg := range args {
		if strings.ContainsAny(arg, " \t") {
			args[i] = "'" + arg + "'"
		}
	}
	line := doc.Code(target)
	for _, part := range []struct {
		shown       bool
		words, code string
	}{
		{login.IdentityFile != "", "key ", login.IdentityFile},
		{login.HasPassword, "a password", ""},
		{login.KnownHostsFile != "", "known hosts ", login.KnownHostsFile},
		{login.InsecureIgnoreHostKey, "any host key", ""},
		{len(args) > 0, "options ", strings.Join(args, " ")},
		{login.Sudo && !login.HasSudoPassword, "sudo", ""},
		{login.HasSudoPassword, "sudo with a password", ""},
	} {
		if part.shown {
			line = line.Words(", " + part.words).Code(part.code)
		}
	}
	return line
}

func pingBlocks(hosts []engine.RosterHost) []doc.Block {
	table := doc.Table{Columns: []string{"Host", "Login", "Sudo", "Forwarding"}}
	var failures doc.List
	for _, host := range hosts {
		if host.Ping == nil {
			return nil
		}
		row := []doc.Line{doc.Words(host.Name)}
		for i, trial := range []engine.Trial{host.Ping.Login, host.Ping.Sudo, host.Ping.Forwarding} {
			switch trial.Result {
			case engine.TrialPassed:
				row = append(row, doc.Words("ok"+prefixed(", as ", trial.Detail)))
			case engine.TrialSkipped:
				row = append(row, doc.Words("not tried"))
			default:
				row = append(row, doc.Words("FAILS"))
				failures.Entries = append(failures.Entries, doc.Entry{
					Line:  doc.Words(table.Columns[i+1] + " on " + host.Name + ":"),
					Notes: doc.Lines(trial.Detail),
				})
			}
		}
		table.Rows = append(table.Rows, row)
	}
	verdict := "Every host is ready."
	unreachable := filter(hosts, func(host engine.RosterHost) bool {
		return host.UnsupportedConnection != ""
	})
	if len(unreachable) > 0 {
		verdict = "Ready: " + strconv.Itoa(len(hosts)-len(unreachable)) + " of " + doc.Count(len(hosts), "host") +
			". The rest have no login that migrate can use."
	}
	if failing := filter(hosts, func(host engine.RosterHost) bool { return host.Ping.Failed() }); len(failing) > 0 {
		verdict = "Not ready: " + strconv.Itoa(len(failing)) + " of " + doc.Count(len(hosts), "host") + "."
	}
	return []doc.Block{doc.Heading{Level: 2, Text: "Connections"}, table, failures, doc.Words(verdict)}
}
