package web

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/migrate/migrate/engine/kind"
)

// here is a host that can only dial.
type here struct{ kind.Reader }

func (here) RunDir(context.Context) (string, error) { return "/", nil }

func (here) Dial(ctx context.Context, address string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

func serve(t *testing.T, handler http.HandlerFunc) Server {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Server{URL: server.URL}
}

func TestAStepMakesARoundTrip(t *testing.T) {
	stored := []byte(`{"on": false, "other": 1}`)
	step := &Step{
		Server: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPut {
				stored, _ = io.ReadAll(r.Body)
			}
			_, _ = w.Write(stored)
		}),
		Method:   http.MethodPut,
		Body:     `{"on": true}`,
		DoneWhen: Condition{Expectation: Expectation{Has: json.RawMessage(`{"on": true}`)}},
		Undo:     &Call{Body: `{"on": false}`},
	}
	for _, direction := range []kind.Direction{kind.Forward, kind.Rollback} {
		req := kind.Request{Host: here{}, Direction: direction}
		change, err := step.Plan(t.Context(), req)
		if err != nil || !change.Pending {
			t.Fatalf("%s: before the work: %+v, %v", direction, change, err)
		}
		if err := step.Apply(t.Context(), &kind.Host{Reader: here{}}, change); err != nil {
			t.Fatal(err)
		}
		change, err = step.Plan(t.Context(), req)
		if err != nil || change.Pending {
			t.Fatalf("%s: after the work: %+v, %v", direction, change, err)
		}
	}
}

func TestATroubledServerProvesNothing(t *testing.T) {
	for _, status := range []int{401, 403, 429, 500, 503} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) })
		notThere := &Step{Server: server, DoneWhen: Condition{Not: true}}
		if _, err := notThere.Plan(t.Context(), kind.Request{Host: here{}, Direction: kind.Forward}); err == nil {
			t.Errorf("%d was taken for done", status)
		}
		there := &Step{Server: server, Undo: &Call{}}
		if _, err := there.Plan(t.Context(), kind.Request{Host: here{}, Direction: kind.Rollback}); err == nil {
			t.Errorf("%d was taken for undone", status)
		}
		named := &Step{Server: server, DoneWhen: Condition{Expectation: Expectation{Status: status}}}
		change, err := named.Plan(t.Context(), kind.Request{Host: here{}, Direction: kind.Forward})
		if err != nil || change.Pending {
			t.Errorf("%d was asked for: %+v, %v", status, change, err)
		}
	}
}

func TestDataQuotesNoAnswer(t *testing.T) {
	data := &Data{
		Server:      serve(t, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "hunter22") }),
		Expectation: Expectation{Contains: "ready"},
	}
	err := data.Read(t.Context(), kind.Request{Host: here{}})
	if err == nil || strings.Contains(err.Error(), "hunter") {
		t.Errorf("got %v", err)
	}
}

func TestAStepWaitsForTheServerToSettle(t *testing.T) {
	var posts, polls int
	step := &Step{
		Server: serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost {
				posts++
				return
			}
			polls++
			if polls < 3 {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}),
		WaitFor: &Condition{Path: "/ready"},
		next:    Call{Method: http.MethodPost},
	}
	err := step.Apply(t.Context(), &kind.Host{Reader: here{}}, kind.Change{})
	if err != nil || posts != 1 || polls != 3 {
		t.Errorf("got %v after %d requests and %d polls", err, posts, polls)
	}
}
