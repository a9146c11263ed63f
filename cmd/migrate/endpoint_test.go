package main

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
)

// endpoint answers AWS calls from a script, for the behaviour that emulators lack.
type endpoint struct {
	mu    sync.Mutex
	rules []rule
	calls []string
	tag   string // the value of the last tag that it was sent
	log   string // a file
}

type rule struct {
	action, reply string
	conditions    []string
}

func (s *scriptTest) aws(args []string) error {
	e := &endpoint{log: s.MkAbs("calls")}
	script := s.ReadFile(args[0]) + "GetCallerIdentity => <Account>111111111111</Account>\n"
	for line := range strings.Lines(script) {
		if call, reply, ok := strings.Cut(strings.TrimSpace(line), " =>"); ok {
			words := strings.Fields(call)
			e.rules = append(e.rules, rule{words[0], strings.TrimSpace(reply), words[1:]})
		}
	}
	server := httptest.NewServer(e)
	s.Defer(server.Close)
	for name, value := range map[string]string{
		"ENDPOINT_URL":          server.URL,
		"EC2_METADATA_DISABLED": "true",
		"REGION":                "us-east-1",
		"ACCESS_KEY_ID":         "test",
		"SECRET_ACCESS_KEY":     "test",
	} {
		s.Setenv("AWS_"+name, value)
	}
	return os.WriteFile(e.log, nil, 0o600)
}

func (e *endpoint) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	body, _ := io.ReadAll(r.Body)
	form, _ := url.ParseQuery(string(body))
	action := cmp.Or(form.Get("Action"),
		r.Method+":"+strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, "/2013-04-01/"), "/"))
	call := action + " " + r.URL.RawQuery + string(body)
	reply := e.answer(action, call)
	e.calls = append(e.calls, call)
	e.tag = cmp.Or(form.Get("Tags.member.1.Value"), e.tag)
	// a scriptTest that needs it fails without it
	_ = os.WriteFile(e.log, []byte(strings.Join(e.calls, "\n")+"\n"), 0o600)

	if failure, fails := strings.CutPrefix(reply, "error "); fails {
		code, message, _ := strings.Cut(failure, " ")
		detail := "<Code>" + code + "</Code><Message>" + message + "</Message>"
		http.Error(w, "<ErrorResponse><Error>"+detail+"</Error></ErrorResponse>", http.StatusBadRequest)
	} else if form.Has("Action") {
		_, _ = fmt.Fprintf(w, "<%[1]sResponse><%[1]sResult>%s</%[1]sResult></%[1]sResponse>", action,
			strings.ReplaceAll(reply, "$TAG", e.tag))
	} else {
		_, _ = fmt.Fprintf(w, "<Response>%s</Response>", reply)
	}
}

func (e *endpoint) answer(action, call string) string {
	fails := func(condition string) bool {
		if earlier, ok := strings.CutPrefix(condition, "after:"); ok {
			return !slices.ContainsFunc(e.calls, func(call string) bool { return strings.HasPrefix(call, earlier+" ") })
		}
		return condition != "once" && !strings.Contains(call, condition)
	}
	for i, r := range e.rules {
		if r.action == action && !slices.ContainsFunc(r.conditions, fails) {
			if slices.Contains(r.conditions, "once") {
				e.rules = slices.Delete(e.rules, i, i+1)
			}
			return r.reply
		}
	}
	return "error Unscripted"
}
