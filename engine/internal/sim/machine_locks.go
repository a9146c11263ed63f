package sim

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/sets"
	"github.com/migrate/migrate/engine/kind"
)

func (m *Machine) runDir(run string) *runDir {
	if m.runs[run] == nil {
		m.runs[run] = &runDir{
			names:    map[string]bool{},
			replicas: map[string][]byte{},
			tokens:   map[string]bool{},
			private:  map[string][]byte{},
			receipts: map[string]bool{},
		}
	}
	return m.runs[run]
}

// Inspect implements host.Conn.
func (m *Machine) Inspect(context.Context, host.RunDir) (host.Inspection, error) {
	return m.inspect(), nil
}

func (m *Machine) inspect() host.Inspection {
	found := host.Inspection{Standing: slices.Clone(m.standing), Bases: map[string]string{}}
	if m.lock != nil {
		found.Holder = &host.LockedError{Lock: *m.lock}
	}
	for run, dir := range m.runs {
		if dir.base != "" {
			found.Bases[run] = dir.base
		}
	}
	return found
}

// Survey implements host.Conn.
func (m *Machine) Survey(_ context.Context, dir host.RunDir) (*host.Lock, []string, error) {
	replicated := func(run string) bool { return m.runs[run].replicas[dir.Host] != nil }
	return m.lock, sets.Filter(slices.Sorted(maps.Keys(m.runs)), replicated), nil
}

// Prove implements host.Conn.
func (m *Machine) Prove(_ context.Context, dir host.RunDir) error {
	if m.isPruned(dir.Run) {
		return host.ErrPruned
	}
	if run := m.runs[dir.Run]; run == nil || (!run.names[dir.Host] && run.replicas[dir.Host] == nil) {
		return &host.StrangerError{RunDir: dir}
	}
	return nil
}

// Claim implements host.Conn.
func (m *Machine) Claim(ctx context.Context, c host.Claim) (host.Claimed, error) {
	if c.Known || m.isPruned(c.Run) {
		if err := m.Prove(ctx, c.RunDir); err != nil {
			return host.Claimed{}, err
		}
	}
	if m.Full {
		return host.Claimed{}, &host.DiskFullError{Dir: c.Dir}
	}
	if c.Lock != nil {
		if err := m.takeLock(c); err != nil {
			return host.Claimed{}, err
		}
	}
	run := m.runDir(c.Run)
	controller := c.Token[:strings.LastIndex(c.Token, "-")+1]
	maps.DeleteFunc(run.tokens, func(token string, _ bool) bool {
		return token == c.Revoke || !strings.HasPrefix(token, controller)
	})
	run.tokens[c.Token] = true
	if run.running > 0 {
		return host.Claimed{Running: slices.Repeat([]string{"4242"}, run.running)}, nil
	}
	run.filesKey = cmp.Or(run.filesKey, c.FilesKey)
	run.replicate(c.Fence)
	if c.Lock == nil {
		return host.Claimed{}, nil
	}
	return host.Claimed{FilesKey: run.filesKey, Inspection: new(m.inspect()), Seen: m.look(ctx, c.Then)}, nil
}

func (m *Machine) takeLock(c host.Claim) error {
	if run := m.runs[c.Run]; run != nil && run.revoked {
		return host.ErrFenced
	}
	if m.replicaMoved(c.RunDir, c.ReplicaSize) {
		return host.ErrReplicaMoved
	}
	if m.lock != nil && m.lock.Run != c.Run {
		return &host.LockedError{Lock: *m.lock}
	}
	m.lock = c.Lock
	run := m.runDir(c.Run)
	run.base = cmp.Or(run.base, c.Base)
	run.names[c.Host] = true
	return nil
}

func (m *Machine) replicaMoved(dir host.RunDir, size *int) bool {
	run := m.runs[dir.Run]
	return size != nil && run != nil && run.replicas[dir.Host] != nil && len(run.replicas[dir.Host]) != *size
}

// Release implements host.Conn.
func (m *Machine) Release(_ context.Context, r host.Release) error {
	run := m.runs[r.Run]
	if r.Token != "" && run != nil && !run.tokens[r.Token] {
		return host.ErrFenced
	}
	if m.replicaMoved(r.RunDir, r.ReplicaSize) {
		return host.ErrReplicaMoved
	}
	if r.Token == "" && run != nil {
		clear(run.tokens)
		if run.running > 0 {
			return host.ErrBusy
		}
	}
	if r.Mode == host.Erase && run != nil {
		clear(run.private)
	}
	if m.lock == nil || m.lock.Run != r.Run {
		return nil
	}
	m.lock = nil
	m.standing = slices.DeleteFunc(m.standing, func(other string) bool { return other == r.Run })
	if r.Stands {
		m.standing = append(m.standing, r.Run)
	}
	switch r.Mode {
	case host.Erase:
		delete(m.runs, r.Run)
		maps.DeleteFunc(m.files, func(name string, _ file) bool { return path.Dir(name) == r.Path() })
	case host.Revoke:
		m.runDir(r.Run).revoked = true
	case host.Remember:
	}
	return nil
}

func (m *Machine) isPruned(run string) bool {
	return m.runs[run] != nil && m.runs[run].pruned
}

// Holdings implements host.Conn. The sizes mean nothing.
func (m *Machine) Holdings(context.Context, host.RunDir) (map[string]int64, error) {
	sizes := map[string]int64{}
	for name, run := range m.runs {
		if !run.pruned {
			sizes[name] = 1
		}
	}
	return sizes, nil
}

// Prune implements host.Conn.
func (m *Machine) Prune(_ context.Context, dir host.RunDir) error {
	old := m.runs[dir.Run]
	if old == nil {
		return nil
	}
	if m.lock != nil && m.lock.Run == dir.Run {
		return host.ErrHeld
	}
	delete(m.runs, dir.Run)
	maps.DeleteFunc(m.files, func(name string, _ file) bool { return path.Dir(name) == dir.Path() })
	run := m.runDir(dir.Run)
	run.base = old.base
	run.pruned = true
	return nil
}

// ReadReplica implements host.Conn.
func (m *Machine) ReadReplica(_ context.Context, dir host.RunDir) ([]byte, error) {
	if run := m.runs[dir.Run]; run != nil {
		return slices.Clip(run.replicas[dir.Host]), nil
	}
	return nil, nil
}

// FilesKey implements host.Conn.
func (m *Machine) FilesKey(_ context.Context, dir host.RunDir) (string, error) {
	if run := m.runs[dir.Run]; run != nil {
		return run.filesKey, nil
	}
	return "", nil
}

// PutPrivate implements host.Conn.
func (m *Machine) PutPrivate(_ context.Context, dir host.RunDir, name string, content []byte) error {
	if m.Full {
		return &host.DiskFullError{Dir: dir.Dir}
	}
	m.runDir(dir.Run).private[name] = content
	return nil
}

// GetPrivate implements host.Conn.
func (m *Machine) GetPrivate(_ context.Context, dir host.RunDir, name string) ([]byte, error) {
	if run := m.runs[dir.Run]; run != nil && run.private[name] != nil {
		return run.private[name], nil
	}
	return nil, &kind.ExitError{Code: 1, Stderr: "No such file or directory"}
}
