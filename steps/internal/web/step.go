package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/wait"
)

// Step is the step that changes something through an API.
type Step struct {
	Server
	Method   string     `arg:"method" words:"POST PUT PATCH DELETE" doc:"HTTP method of the request that makes the change."`
	Body     string     `arg:"body" doc:"Body of the request. Valid JSON is sent as application/json."`
	DoneWhen Condition  `arg:"done_when,required" doc:"GET request that passes if there is nothing to do: an object with path, and with status, contains or has as in the http check. not = true inverts the result. With or_down = true, it also passes if nothing is listening. Status 401, 403, 429 or 5xx is an error, unless status names it."`
	WaitFor  *Condition `arg:"wait_for" doc:"GET request that must also pass after the request has been sent, in the form of done_when. Use it if the server needs time to settle."`
	Undo     *Call      `arg:"undo" doc:"Request that reverts the change: an object with path, method and body. It must make done_when fail. Set nothing = true if no request is needed."`
	RetryOn  []int      `arg:"retry_on" doc:"Status codes on which the request is sent again, until the timeout."`
	Disrupts bool       `arg:"disrupts" doc:"Whether the change interrupts service."`

	next    Call
	undoing bool
}

// Condition is a GET, and what its answer must be like. Its path is resolved against each of the step's URLs.
type Condition struct {
	Expectation
	Path   string `json:"path,omitempty"`
	Not    bool   `json:"not,omitempty"`     // it holds if the answer is otherwise
	OrDown bool   `json:"or_down,omitempty"` // it also holds if nothing listens
}

// Call is a request that changes something. What it leaves out is as in the step.
type Call struct {
	Path   string `json:"path,omitempty"`
	Method string `json:"method,omitempty"`
	Body   string `json:"body,omitempty"`

	Nothing bool `json:"nothing,omitempty"` // is sent
}

// StepKind defines the step "http".
func StepKind() kind.Kind {
	return kind.Kind{
		Name:  "http",
		Step:  &Step{Method: http.MethodPost},
		OneOf: [][]string{{"undo", "irreversible", "rollback"}},
		Summary: "Sends an HTTP request unless `done_when` passes, and then waits until it passes. The response " +
			"status must be 2xx.",
		Example: `step "http" "maintenance" {
  hosts     = group.app
  url       = "http://127.0.0.1:8080/mode"
  method    = "PUT"
  body      = jsonencode({ maintenance = true })
  done_when = { has = { maintenance = true } }
  undo      = { body = jsonencode({ maintenance = false }) }
}
`,
	}
}

var (
	_ kind.Applier        = (*Step)(nil)
	_ kind.PartialPlanner = (*Step)(nil)
)

// PartialPlan implements kind.PartialPlanner.
func (s *Step) PartialPlan() kind.Change { return kind.Change{Disrupts: s.Disrupts} }

// Plan implements kind.Step.
func (s *Step) Plan(ctx context.Context, req kind.Request) (kind.Change, error) {
	s.next = Call{Method: s.Method, Body: s.Body}
	s.undoing = req.Direction == kind.Rollback
	if s.undoing {
		if s.Undo == nil || s.Undo.Nothing {
			return kind.Change{}, nil
		}
		s.next = s.undo()
	}
	why, err := s.whyNot(ctx, req.Host, s.DoneWhen)
	if err != nil && (req.Outcome == nil || kind.IsPermanent(err)) {
		return kind.Change{}, fmt.Errorf("done_when: %w", err)
	}
	change := kind.Change{
		Pending:  err != nil || (why != "") == (req.Direction == kind.Forward),
		Summary:  s.describe(s.next),
		Disrupts: s.Disrupts,
	}
	if s.next.Body != "" {
		change.Diff = []kind.Difference{{Key: "(body)", After: new(s.next.Body)}}
	}
	if s.Undo != nil && !s.Undo.Nothing {
		change.Reversal = s.describe(s.undo())
	}
	if change.Pending && req.Outcome != nil { // the server may be away for a moment through the request
		change.Summary += fmt.Sprintf(" (done_when: %v)", cmp.Or(err, errors.New(cmp.Or(why, "it still holds"))))
	}
	return change, nil
}

func (s *Step) undo() Call {
	call := *s.Undo
	call.Method = cmp.Or(call.Method, s.Method)
	return call
}

func (s *Step) describe(call Call) string {
	return call.Method + " " + dial.Redacted(s.at(call.Path).URL)
}

// whyNot says why a condition does not hold, or nothing. It quotes no answer, because that would be journalled.
func (s *Step) whyNot(ctx context.Context, host kind.Reader, c Condition) (string, error) {
	_, err := s.at(c.Path).get(ctx, host, c.Expectation, false)
	answered := err == nil || errors.As(err, new(unexpected))
	switch {
	case answered && (err == nil) == c.Not:
		return "the answer is not as it must be", nil
	case answered, c.OrDown && errors.As(err, new(allDown)):
		return "", nil
	}
	return "", err
}

// at returns the server with a reference resolved against each of its URLs.
func (s Server) at(reference string) Server {
	urls := s.urls()
	for i, text := range urls {
		base, err := url.Parse(text)
		if err == nil {
			base, err = base.Parse(reference)
		}
		if err == nil { // the request says what is wrong with the others
			urls[i] = base.String()
		}
	}
	s.URL, s.OtherURLs = urls[0], urls[1:]
	return s
}

// Apply implements kind.Applier. It goes on to another URL only if the request has not been sent.
func (s *Step) Apply(ctx context.Context, host *kind.Host, _ kind.Change) error {
	config, err := s.Config(ctx, host.Reader)
	if err != nil {
		return err
	}
	request := dial.Request{Method: s.next.Method, Body: s.next.Body, Headers: map[string]string{}}
	if json.Valid([]byte(request.Body)) {
		request.Headers["Content-Type"] = "application/json"
	}
	for name, value := range s.Headers {
		request.Headers[http.CanonicalHeaderKey(name)] = value
	}
	var unsent []error
	for _, request.URL = range s.at(s.next.Path).urls() {
		status, body, err := request.Send(ctx, host.Reader, config)
		switch {
		case errors.Is(err, dial.ErrUnsent):
			unsent = append(unsent, err)
			continue
		case err != nil:
			return fmt.Errorf("%w: %w", kind.ErrUnknownOutcome, err)
		case status/100 != 2:
			err = fmt.Errorf("%s answered with status %d: %.200q", dial.Redacted(request.URL), status, body)
		}
		if slices.Contains(s.RetryOn, status) && err != nil {
			return kind.TryAgain(err)
		}
		if err != nil {
			return err
		}
		return s.settle(ctx, host.Reader)
	}
	return errors.Join(unsent...)
}

// settle waits for wait_for, until the step's time is up. An undo does not wait.
func (s *Step) settle(ctx context.Context, host kind.Reader) error {
	if s.WaitFor == nil || s.undoing {
		return nil
	}
	mayPass := func(err error) bool { return !kind.IsPermanent(err) }
	return wait.While(ctx, math.MaxInt64, mayPass, func() error {
		why, err := s.whyNot(ctx, host, *s.WaitFor)
		if err == nil && why != "" {
			err = errors.New(why)
		}
		if err != nil {
			return fmt.Errorf("wait_for: %w", err)
		}
		return nil
	})
}
