// Package web holds the kinds that speak HTTP from a host.
package web

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// Server is the arguments that say whom to ask, and as whom. No redirect is followed.
type Server struct {
	dial.Identity
	URL       string            `arg:"url,required" doc:"URL to request."`
	OtherURLs []string          `arg:"other_urls" doc:"Fallback URLs, tried in order if url fails."`
	Headers   map[string]string `arg:"headers" doc:"HTTP headers to send."`
}

// Expectation is what an answer must be like.
type Expectation struct {
	Status   int               `json:"status,omitempty" arg:"status" doc:"Status code that the response must have."`
	Contains string            `json:"contains,omitempty" arg:"contains" doc:"Text that the response body must contain."`
	Has      json.RawMessage   `json:"has,omitempty" arg:"has" doc:"JSON that the response body must contain: a subset of an object's keys, and a subset of a list's items in any order."`
	HasAny   []json.RawMessage `json:"has_any,omitempty" arg:"has_any" doc:"Alternatives in the form of has. The response body must contain at least one."`
}

// judge quotes nothing of the body, which may be private.
func (e Expectation) judge(url string, status int, body string) error {
	url = dial.Redacted(url)
	has := func(part json.RawMessage) bool { return holds([]byte(body), part) }
	switch wanted := cmp.Or(e.Status, http.StatusOK); {
	case status != wanted:
		return fmt.Errorf("%s answered with status %d, not %d", url, status, wanted)
	case !strings.Contains(body, e.Contains):
		return fmt.Errorf("the answer of %s does not contain %q", url, e.Contains)
	case !isNull(e.Has) && !has(e.Has):
		return fmt.Errorf("the answer of %s does not have %s", url, e.Has)
	case len(e.HasAny) > 0 && !slices.ContainsFunc(e.HasAny, has):
		return fmt.Errorf("the answer of %s has none of %s", url, e.HasAny)
	}
	return nil
}

// saysNothing reports whether a status is about the client or the server, and not about what was asked.
func saysNothing(status int) bool {
	return status >= http.StatusInternalServerError ||
		slices.Contains([]int{http.StatusUnauthorized, http.StatusForbidden, http.StatusTooManyRequests}, status)
}

// unexpected is the error of a server that has answered.
type unexpected struct{ error }

// allDown is the error of servers of which none listens.
type allDown struct{ error }

// get returns the first answer that is as expected. Otherwise its error is an [unexpected], if any server has answered.
// That quotes the answers only if it is told to.
func (s Server) get(ctx context.Context, host kind.Reader, expected Expectation, quote bool) (string, error) {
	config, err := s.Config(ctx, host)
	if err != nil {
		return "", err
	}
	var silences, answers []error
	for _, url := range s.urls() {
		status, body, err := dial.Get(ctx, host, config, url, s.Headers)
		if err != nil {
			silences = append(silences, err)
			continue
		}
		err = expected.judge(url, status, body)
		if err == nil {
			return body, nil
		}
		if quote {
			err = fmt.Errorf("%w: %.400q", err, body)
		}
		if status != expected.Status && saysNothing(status) {
			silences = append(silences, err)
			continue
		}
		answers = append(answers, err)
	}
	if len(answers) > 0 {
		return "", unexpected{errors.Join(answers...)}
	}
	if !slices.ContainsFunc(silences, func(err error) bool { return !errors.Is(err, kind.ErrRefused) }) {
		return "", allDown{errors.Join(silences...)}
	}
	return "", errors.Join(silences...)
}

func (s Server) urls() []string {
	return append([]string{s.URL}, s.OtherURLs...)
}

// Check is the check that gets a URL.
type Check struct {
	Server
	Expectation
}

// CheckKind defines the check "http".
func CheckKind() kind.Kind {
	return kind.Kind{
		Name:    "http",
		Check:   &Check{Expectation: Expectation{Status: http.StatusOK}},
		Summary: "Passes when a GET request returns the expected status and body. Redirects are not followed.",
		Example: `check "http" "ready" {
  hosts    = group.app
  url      = "http://127.0.0.1:8080/ready"
  contains = "ok"
}
`,
	}
}

// Check implements kind.Check.
func (c *Check) Check(ctx context.Context, req kind.Request) error {
	_, err := c.get(ctx, req.Host, c.Expectation, true)
	return err
}

// Data is the data that holds an answer.
type Data struct {
	Server
	Expectation
	Body string `out:"body" doc:"Body of the response."`
}

// DataKind defines the data "http".
func DataKind() kind.Kind {
	return kind.Kind{
		Name: "http",
		Data: &Data{Expectation: Expectation{Status: http.StatusOK}},
		Summary: "Reads the response to a GET request, up to 1 MiB. The response is treated as private, like a " +
			"command's output.",
		Example: `data "http" "status" {
  hosts = group.app
  url   = "http://127.0.0.1:8080/status"
}
`,
	}
}

// Private implements kind.PrivateData.
func (*Data) Private() bool { return true }

// Read implements kind.Data.
func (d *Data) Read(ctx context.Context, req kind.Request) (err error) {
	d.Body, err = d.get(ctx, req.Host, d.Expectation, false)
	switch {
	case len(d.Body) >= dial.LongestBody:
		return errors.New("the answer is longer than the limit of 1 MiB. Ask for less")
	case !utf8.ValidString(d.Body):
		return errors.New("the answer is not UTF-8 text. Use a data command, and pass it through base64")
	}
	return err
}
