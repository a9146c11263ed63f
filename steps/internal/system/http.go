package system

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
)

// HTTP is the check that gets a URL. It follows no redirect.
type HTTP struct {
	dial.Identity
	URL      string            `arg:"url,required" doc:"What to get."`
	Status   int               `arg:"status" doc:"The status that it must give."`
	Contains string            `arg:"contains" doc:"Text that the body must have."`
	Headers  map[string]string `arg:"headers" doc:"To send."`
}

// HTTPKind defines the check "http".
func HTTPKind() kind.Kind {
	return kind.Kind{
		Name:    "http",
		Check:   &HTTP{Status: http.StatusOK},
		Summary: "Holds when a GET gives that status. It follows no redirect.",
		Example: `check "http" "ready" {
  hosts    = group.app
  url      = "http://127.0.0.1:8080/ready"
  contains = "ok"
}
`,
	}
}

// Check implements kind.Check.
func (h *HTTP) Check(ctx context.Context, req kind.Request) error {
	config, err := h.Config(ctx, req.Host)
	if err != nil {
		return err
	}
	status, body, err := dial.Get(ctx, req.Host, config, h.URL, h.Headers)
	switch {
	case err != nil:
		return err
	case status != h.Status:
		return fmt.Errorf("%s answered with status %d, not %d: %.200q", dial.Redacted(h.URL), status, h.Status, body)
	case !strings.Contains(body, h.Contains):
		return fmt.Errorf("the answer of %s does not contain %q: %.200q", dial.Redacted(h.URL), h.Contains, body)
	}
	return nil
}
