// Package dial opens TCP, TLS and HTTP connections from a host.
package dial

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Timeout bounds one attempt, so that a dropped packet does not use up a check's whole timeout.
const Timeout = 5 * time.Second

// Address is host:port.
type Address string

// UnmarshalText implements encoding.TextUnmarshaler.
func (a *Address) UnmarshalText(text []byte) error {
	host, port, err := net.SplitHostPort(string(text))
	if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || number == 0 {
		return errors.New(`give a host and a port, such as "10.0.0.1:443" or "[fd00::1]:443"`)
	}
	*a = Address(text)
	return nil
}

// TCP connects from a host.
func TCP(ctx context.Context, host kind.Reader, address string) (net.Conn, error) {
	// Logging in is not part of the attempt.
	if _, err := host.RunDir(ctx); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, Timeout)
	defer cancel()
	conn, err := host.Dial(ctx, address)
	switch {
	case errors.Is(err, kind.ErrRefused):
		return nil, fmt.Errorf("nothing listens on %s: %w", address, kind.ErrRefused)
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("%s does not answer %s. Is there a route, and does the firewall let it through?",
			address, host.Name())
	}
	return conn, err
}

var userPassword = regexp.MustCompile(`^((?:[^/:]*://)?[^/:@]*:)[^/]*@`)

// Redacted is a URL without its password, even one that cannot be parsed.
func Redacted(target string) string {
	return userPassword.ReplaceAllString(target, "${1}xxxxx@")
}

// Get requests a URL over HTTP/1.1 from a host, and returns the status and the start of the body.
func Get(
	ctx context.Context, host kind.Reader, config *tls.Config, target string, headers map[string]string,
) (int, string, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*Timeout)
	defer cancel()
	return Request{Method: http.MethodGet, URL: target, Headers: headers}.Send(ctx, host, config)
}

// LongestBody is how much of an answer is read.
const LongestBody = 1 << 20

// Request is one of HTTP.
type Request struct {
	Method, URL, Body string
	Headers           map[string]string
}

// ErrUnsent is wrapped by the error of a request that has not reached its server.
var ErrUnsent = errors.New("the request was not sent")

type unsentError struct{ error }

func (e unsentError) Unwrap() []error { return []error{e.error, ErrUnsent} }

// Send is like [Get], and waits for the answer until ctx ends.
func (r Request) Send(ctx context.Context, host kind.Reader, config *tls.Config) (int, string, error) {
	request, err := http.NewRequestWithContext(ctx, r.Method, r.URL, strings.NewReader(r.Body))
	if err != nil || (request.URL.Scheme != "http" && request.URL.Scheme != "https") {
		return 0, "", kind.Permanent(fmt.Errorf("%q is not a URL that starts with http:// or https://",
			Redacted(r.URL)))
	}
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	for name, value := range r.Headers {
		request.Header.Set(name, value)
	}
	request.Host = request.Header.Get("Host")
	transport := &http.Transport{
		DialContext: func(_ context.Context, _, address string) (net.Conn, error) {
			conn, err := TCP(ctx, host, address)
			if err != nil {
				return nil, unsentError{err}
			}
			return conn, nil
		},
		TLSClientConfig: config, DisableKeepAlives: true,
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, "", &url.Error{Op: r.Method[:1] + strings.ToLower(r.Method[1:]), URL: Redacted(r.URL), Err: err}
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(response.Body, LongestBody))
	return response.StatusCode, string(body), err
}
