// Package diagnosis is what migrate doctor finds, as the kinds hand it to the report.
package diagnosis

import "slices"

// Diagnosis is the state of a cluster. Its lists are in the order of the hosts' names.
type Diagnosis struct {
	Members  []Member   `json:"members"`
	Probes   []Probe    `json:"probes"`
	Findings []Finding  `json:"findings"`
	Examined []Examined `json:"examined"`
}

// Examined is something that doctor has looked at, whatever it found.
type Examined struct {
	Host string `json:"host"` // empty if it is about the cluster
	What string `json:"what"`
}

// Member is one etcd member that could be examined.
type Member struct {
	Host         string            `json:"host"`
	Name         string            `json:"name"`
	ID           string            `json:"id"`    // empty if it did not answer, as is Version
	State        string            `json:"state"` // in words
	Version      string            `json:"version"`
	Settings     map[string]string `json:"settings"`
	PeerURLs     []string          `json:"peer_urls"` // as registered, if any member answered
	ClientURLs   []string          `json:"client_urls"`
	Listeners    []string          `json:"listeners"`
	Certificates []Certificate     `json:"certificates"`
}

// Certificate is that of one port.
type Certificate struct {
	Port         string   `json:"port"` // client or peer
	Path         string   `json:"path"`
	SANs         []string `json:"sans"`
	Usages       []string `json:"usages"`
	Expires      string   `json:"expires"`
	Serial       string   `json:"serial"`
	ServedSerial string   `json:"served_serial"` // empty if there was no handshake
}

// Probe is a new connection from one member to another's peer URLs, with its own certificate.
type Probe struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Error string `json:"error"`
}

// Finding is one thing that is wrong.
type Finding struct {
	Kind     string `json:"kind"`
	Warning  bool   `json:"warning"` // the cluster works all the same, for now
	Host     string `json:"host"`
	Evidence string `json:"evidence"`
	Cause    string `json:"cause"`
	Cure     string `json:"cure"`      // a command
	CureHost string `json:"cure_host"` // where to run it as root; empty for the controller
}

// HasFault reports whether any finding is more than a warning.
func (d Diagnosis) HasFault() bool {
	return slices.ContainsFunc(d.Findings, func(f Finding) bool { return !f.Warning })
}
