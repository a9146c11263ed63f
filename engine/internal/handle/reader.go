// Package handle implements what a kind is handed to observe and change a host.
package handle

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net"
	"path"
	"strings"

	"github.com/migrate/migrate/engine/internal/events"
	"github.com/migrate/migrate/engine/internal/host"
	"github.com/migrate/migrate/engine/internal/secret"
	"github.com/migrate/migrate/engine/internal/state"
	"github.com/migrate/migrate/engine/kind"
)

// Reader implements [kind.Reader].
type Reader struct {
	Host       string
	Hosts      *host.Pool
	Secrets    *secret.Set
	Trace      *events.Stream // nil unless commands are traced
	Overlay    *Overlay       // nil outside a plan
	Ahead      ReadAhead      // may be nil
	Recorder   Recorder       // may be nil
	Prefetched *Prefetched    // may be nil

	unrecorded bool // the files that it reads are kept from the Recorder
}

// Recorder is told what a kind runs and reads.
type Recorder interface {
	Ran(command string)
	Read(at state.HostPath, file kind.File)
}

// Name implements kind.Reader.
func (r Reader) Name() string {
	return r.Host
}

// Lost implements kind.Reader.
func (r Reader) Lost() bool {
	return r.Hosts.IsLost(r.Host)
}

// Other implements kind.Reader.
func (r Reader) Other(name string) kind.Reader {
	r.Host = name
	return r
}

// Actual implements kind.Reader.
func (r Reader) Actual() kind.Reader {
	r.Overlay = nil
	r.unrecorded = true
	return r
}

// After implements kind.Reader.
func (r Reader) After(writes []kind.FileChange) kind.Reader {
	r.Overlay = r.Overlay.Clone()
	r.unrecorded = true
	for _, write := range writes {
		r.Overlay.Write(r.Host, write)
	}
	return r
}

// begin readies a request, which a trace shows as command.
func (r Reader) begin(ctx context.Context, command kind.Command) (*host.Host, error) {
	h, err := r.Hosts.Reach(ctx, r.Host)
	if err != nil {
		return nil, err
	}
	r.Prefetched.Take()
	r.trace(command)
	return h, nil
}

func (r Reader) trace(command kind.Command) {
	if r.Trace != nil {
		message := r.Secrets.Traced(command)
		r.Trace.Emit(state.Event{Type: state.EventCommand, Place: state.Place{Host: r.Host}, Message: message})
	}
}

// RunDir implements kind.Reader.
func (r Reader) RunDir(ctx context.Context) (string, error) {
	h, err := r.Hosts.Reach(ctx, r.Host)
	if err != nil {
		return "", err
	}
	return h.RunDir().Path(), nil
}

// Query implements kind.Reader.
func (r Reader) Query(ctx context.Context, command kind.Command) (string, error) {
	if status, known := r.Prefetched.status(r.Host, command); known {
		return "", verdict(status)
	}
	h, err := r.begin(ctx, command)
	if err != nil {
		return "", err
	}
	if r.Recorder != nil && command.Authored != "" {
		r.Recorder.Ran(command.Authored)
	}
	output, err := r.Ahead.query(ctx, r.Host, h, command)
	if command.Tail || command.Authored != "" {
		r.Secrets.FailedCommand(err)
	}
	return output, err
}

// Dial implements kind.Reader.
func (r Reader) Dial(ctx context.Context, address string) (net.Conn, error) {
	h, err := r.Hosts.Reach(ctx, r.Host)
	if err != nil {
		return nil, err
	}
	r.Prefetched.Take()
	return h.Dial(ctx, address)
}

// LogIn implements kind.Reader.
func (r Reader) LogIn(ctx context.Context) error {
	fresh := r.Hosts.Another()
	defer fresh.Close()
	_, err := fresh.Reach(ctx, r.Host)
	return err
}

// ReadFile implements kind.Reader.
func (r Reader) ReadFile(ctx context.Context, name string) (kind.File, error) {
	if err := checkPath(name); err != nil {
		return kind.File{}, kind.Permanent(err)
	}
	name = withSlash(name)
	file, err := r.readFile(ctx, name)
	if err != nil {
		return kind.File{}, err
	}
	if file.Private {
		r.Secrets.SawPrivateFile(file.Content)
	}
	if r.Recorder != nil && !r.unrecorded {
		r.Recorder.Read(state.HostPath{Host: r.Host, Path: strings.TrimPrefix(name, "./")}, file)
	}
	return r.Overlay.see(r.Host, file), nil
}

func (r Reader) readFile(ctx context.Context, name string) (kind.File, error) {
	if file, known := r.Prefetched.file(r.Host, name); known {
		return file, nil
	}
	h, err := r.begin(ctx, kind.Command{Script: "(read " + name + ")"})
	if err != nil {
		return kind.File{}, fmt.Errorf("cannot read %s: %w", strings.TrimPrefix(name, "./"), err)
	}
	return r.Ahead.readFile(ctx, r.Host, h, name)
}

// FileName returns the name by which a host is asked for a file, or "" if a reader would refuse it.
func FileName(name string) string {
	if checkPath(name) != nil {
		return ""
	}
	return withSlash(name)
}

func withSlash(name string) string {
	if path.IsAbs(name) {
		return name
	}
	return "./" + name
}

func checkPath(name string) error {
	switch {
	case name == "", strings.ContainsAny(name, "\x00\n"), strings.HasSuffix(name, "/"), strings.HasSuffix(name, "/."):
		return fmt.Errorf("%q is not the path of a file", name)
	case strings.HasPrefix(name, "~"):
		return fmt.Errorf("%q starts with ~, which only a shell expands. Write the path out", name)
	}
	return nil
}

// Traces implements kind.Reader.
func (r Reader) Traces(ctx context.Context, name, backup, receipt string) (kind.Traces, error) {
	h, err := r.begin(ctx, kind.Command{Script: "(look for the write of " + name + ")"})
	if err != nil {
		return kind.Traces{}, err
	}
	traces, err := h.Traces(ctx, h.RunDir(), name, backup, receipt)
	if r.Overlay.Touched(r.Host) {
		traces.Twin = "" // a plan cannot follow its changes from one name to another
	}
	if r.Overlay.mayAlter(r.Host, name) {
		traces.Attributes = ""
		traces.Written = ""
	}
	return traces, err
}

// KeyedDigest implements kind.Reader.
func (r Reader) KeyedDigest(ctx context.Context, content []byte) (string, error) {
	h, err := r.Hosts.Reach(ctx, r.Host)
	if err != nil {
		return "", err
	}
	key, err := h.RunKey(ctx)
	if err != nil {
		return "", err
	}
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write(content)
	return fmt.Sprintf("%.16x", mac.Sum(nil)), nil
}
