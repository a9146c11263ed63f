package state

import (
	"maps"
	"slices"
)

// Observation is what a run notes of its hosts besides its steps, to tell its own doing from that of others later.
type Observation struct {
	// Steps says that the finished steps other than Unseen were looked at, and that only those in Superseded had work.
	Steps      bool    `json:"steps,omitempty"`
	Superseded []Place `json:"superseded,omitempty"`
	Unseen     []Place `json:"unseen,omitempty"`

	Host    string            `json:"host,omitempty"`
	Stamps  map[string]string `json:"stamps,omitempty"`  // by path; any write changes a file's stamp
	Foreign []string          `json:"foreign,omitempty"` // the paths that someone else has changed
}

// observed is what the observations add up to.
type observed struct {
	seq        int // of the latest with Steps
	superseded []Place
	unseen     map[Place]int                // the steps that it has left out, with the one that last saw each
	stamps     map[string]map[string]string // by host and path
	foreign    map[HostPath]bool
}

func (o *observed) add(seen Observation, seq int) {
	if o.stamps == nil {
		o.stamps = map[string]map[string]string{}
		o.foreign = map[HostPath]bool{}
	}
	if seen.Steps {
		unseen := map[Place]int{}
		for _, at := range seen.Unseen {
			unseen[at] = o.lastLook(at)
		}
		o.unseen = unseen
		o.seq = seq
		o.superseded = seen.Superseded
	}
	if o.stamps[seen.Host] == nil {
		o.stamps[seen.Host] = map[string]string{}
	}
	maps.Copy(o.stamps[seen.Host], seen.Stamps)
	for _, name := range seen.Foreign {
		o.foreign[HostPath{seen.Host, name}] = true
	}
}

func (o *observed) lastLook(step Place) int {
	if seq, leftOut := o.unseen[step]; leftOut {
		return seq
	}
	return o.seq
}

// rewritten notes that files are as the run wants them again.
func (o *observed) rewritten(host string, paths []string) {
	for _, path := range paths {
		delete(o.foreign, HostPath{host, path})
	}
}

// Superseded lists the finished steps whose work the run had taken back itself when it last looked, which was at the
// record seq.
func (s *State) Superseded() (steps []Place, seq int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.observed.superseded, s.observed.seq
}

// LastLook returns the record at which the run last saw whether it had taken a step's work back itself.
func (s *State) LastLook(step Place) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.observed.lastLook(step)
}

// Stamp returns the last stamp that the run has noted of a file, or "".
func (s *State) Stamp(file HostPath) string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.observed.stamps[file.Host][file.Path]
}

// Stamps is Stamp for several files on a host. It leaves out those that have none.
func (s *State) Stamps(host string, paths []string) map[string]string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	stamps := map[string]string{}
	for _, path := range paths {
		if stamp := s.observed.stamps[host][path]; stamp != "" {
			stamps[path] = stamp
		}
	}
	return stamps
}

// Stamped lists the files on a host of which the run has a stamp, in no order.
func (s *State) Stamped(host string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.observed.stamps[host]))
}

// ChangedByOthers lists those of a host's files, given with their present stamps, that have changed other than through
// the run. One of which the run has no stamp has not.
func (s *State) ChangedByOthers(host string, stamps map[string]string) []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var paths []string
	for _, name := range slices.Sorted(maps.Keys(stamps)) {
		file := HostPath{host, name}
		was, known := s.observed.stamps[host][name]
		if s.observed.foreign[file] || (known && was != stamps[name]) {
			paths = append(paths, name)
		}
	}
	return paths
}
