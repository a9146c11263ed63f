//go:build e2e

package e2e

import (
	"encoding/base64"
	"io/fs"
	"maps"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/migrate/migrate/lab"
	"github.com/migrate/migrate/lab/etcd"
)

// A State is all that a migration may change about a cluster.
type State struct {
	Files     etcd.Files
	Hosts     []string
	Members   []etcd.Member
	Processes []etcd.Process     // by host
	Listening [][]netip.AddrPort // by host
}

// State needs a quorum. It leaves out the members on hosts that have been killed.
func (w *World) State() (s State) {
	w.t.Helper()
	ctx := w.t.Context()
	var err error
	s.Files, err = w.Cluster.Files(ctx)
	must(w.t, err)
	s.Members, err = w.Cluster.Members(ctx)
	must(w.t, err)
	s.Members = slices.DeleteFunc(s.Members, func(m etcd.Member) bool { return slices.Contains(w.dead, m.Name) })
	for _, h := range w.Cluster.Hosts {
		process, err := etcd.ProcessOn(ctx, h)
		must(w.t, err)
		var sockets etcd.Sockets
		if process.PID != 0 {
			sockets, err = etcd.SocketsOn(ctx, h)
			must(w.t, err)
		}
		s.Hosts = append(s.Hosts, h.Name)
		s.Processes = append(s.Processes, process)
		s.Listening = append(s.Listening, sockets.Listening)
	}
	return s
}

// Without leaves out a host that has died since, and its member.
func (s State) Without(host string) State {
	i := slices.Index(s.Hosts, host)
	files := maps.Clone(s.Files)
	maps.DeleteFunc(files, func(name string, _ etcd.File) bool { return strings.HasPrefix(name, host+":") })
	return State{
		Files:     files,
		Hosts:     slices.Delete(slices.Clone(s.Hosts), i, i+1),
		Members:   slices.DeleteFunc(slices.Clone(s.Members), func(m etcd.Member) bool { return m.Name == host }),
		Processes: slices.Delete(slices.Clone(s.Processes), i, i+1),
		Listening: slices.Delete(slices.Clone(s.Listening), i, i+1),
	}
}

// CheckRestored fails the test unless the cluster is as it was, but for restarts.
func (w *World) CheckRestored(was State) State {
	w.t.Helper()
	now := w.State()
	if changes := was.Files.Diff(now.Files); len(changes) > 0 {
		w.t.Errorf("files differ:\n%s", strings.Join(changes, "\n"))
	}
	if !reflect.DeepEqual(now.Members, was.Members) {
		w.t.Errorf("the members were %v, and are %v", was.Members, now.Members)
	}
	if !reflect.DeepEqual(now.Listening, was.Listening) {
		w.t.Errorf("the listeners were %v, and are %v", was.Listening, now.Listening)
	}
	return now
}

// CheckUntouched fails the test unless the cluster is as it was, and no member has restarted.
func (w *World) CheckUntouched(was State) {
	w.t.Helper()
	if now := w.CheckRestored(was); !slices.Equal(now.Processes, was.Processes) {
		w.t.Errorf("the processes were %v, and are %v", was.Processes, now.Processes)
	}
}

// CheckMoved fails the test unless the same members are now known by the given address of each host, and nothing of
// the public ones remains in their settings or sockets.
func (w *World) CheckMoved(was State, address func(*lab.Host) netip.Addr) {
	w.t.Helper()
	now, want := w.State(), slices.Clone(was.Members)
	for i, h := range w.Cluster.Hosts {
		want[i].PeerURLs = movedTo(address(h), want[i].PeerURLs)
		want[i].ClientURLs = movedTo(address(h), want[i].ClientURLs)

		sockets, err := etcd.SocketsOn(w.t.Context(), h)
		must(w.t, err)
		ends := sockets.Listening
		for _, c := range sockets.Established {
			ends = append(ends, c.Local)
		}
		for _, end := range ends {
			if end.Addr() != address(h) && !end.Addr().IsLoopback() {
				w.t.Errorf("%s has a socket on %s", h.Name, end)
			}
		}
		for name, file := range now.Files {
			if strings.Contains(file.Content, h.Public.String()+":23") {
				w.t.Errorf("%s still names %s", name, h.Public)
			}
		}
	}
	if !reflect.DeepEqual(now.Members, want) {
		w.t.Errorf("the members should be %v, and are %v", want, now.Members)
	}
	for _, change := range was.Files.Diff(now.Files) {
		if !strings.HasSuffix(change, "has other content") || strings.Contains(change, "key") {
			w.t.Errorf("after the move, %s", change)
		}
	}
}

func movedTo(address netip.Addr, urls []string) (moved []string) {
	for _, url := range urls {
		scheme, _, _ := strings.Cut(url, "://")
		port := url[strings.LastIndex(url, ":")+1:]
		moved = append(moved, scheme+"://"+net.JoinHostPort(address.String(), port))
	}
	return moved
}

// Downtimes lists those of every member since the cluster started, in the order in which they began.
func (w *World) Downtimes() (all []etcd.Downtime) {
	w.t.Helper()
	for _, h := range w.Cluster.Hosts {
		own, err := etcd.Downtimes(w.t.Context(), h)
		must(w.t, err)
		all = append(all, own...)
	}
	slices.SortFunc(all, func(a, b etcd.Downtime) int { return a.From.Compare(b.From) })
	return all
}

// CheckOneAtATime fails the test if two members were ever down at once. With three, the quorum has then never dropped.
func (w *World) CheckOneAtATime() {
	w.t.Helper()
	all := w.Downtimes()
	for i := 1; i < len(all); i++ {
		if all[i-1].Covers(all[i].From) {
			w.t.Errorf("%s went down at %v, before %s was back", all[i].Host, all[i].From, all[i-1].Host)
		}
	}
}

// CheckSurvivesRestarts restarts each member, which brings out a fault that old connections hide.
func (w *World) CheckSurvivesRestarts() {
	w.t.Helper()
	must(w.t, w.Cluster.Restart(w.t.Context(), w.Cluster.Hosts...))
	must(w.t, w.Writer.WaitForMore(w.t.Context(), 5))
}

// CheckKeysStayed fails the test if a private key has reached the output, the state folder or a host's backups.
func (w *World) CheckKeysStayed() {
	w.t.Helper()
	places := map[string]string{}
	for _, h := range w.Cluster.Hosts {
		places["the backups on "+h.Name] = w.On(h, "find /var/lib/migrate -type f -exec cat {} +")
	}
	w.checkNoKeyIn(places)
}

// CheckKeysStayedOffTheController is CheckKeysStayed for a run that replaces keys, and so backs them up.
func (w *World) CheckKeysStayedOffTheController() {
	w.t.Helper()
	w.checkNoKeyIn(map[string]string{})
}

func (w *World) checkNoKeyIn(places map[string]string) {
	w.t.Helper()
	places["the output"] = w.printed.String()
	must(w.t, filepath.WalkDir(filepath.Join(w.Dir, ".migrate"), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		places[path] = string(content)
		return err
	}))

	keys := map[string]string{"the SSH key": string(w.Login.Key)}
	for name, file := range w.State().Files {
		if strings.Contains(file.Content, "PRIVATE KEY") {
			keys[name] = file.Content
		}
	}
	if w.Cluster.CAKey != "" {
		key, err := os.ReadFile(w.Cluster.CAKey)
		must(w.t, err)
		keys[w.Cluster.CAKey] = string(key)
	}
	for name, key := range keys {
		// JSON holds text with its newlines escaped, and bytes in base64.
		line := strings.Split(key, "\n")[2]
		encoded := base64.StdEncoding.EncodeToString([]byte(key))
		for place, content := range places {
			if strings.Contains(content, line) || strings.Contains(content, encoded) {
				w.t.Errorf("%s is in %s", name, place)
			}
		}
	}
}
