package kube

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	"k8s.io/client-go/rest"

	"github.com/migrate/migrate/engine/kind"
)

// right is something that a login may or may not do, as the API's access reviews take it.
type right struct {
	Verb        string `json:"verb"`
	Group       string `json:"group"`
	Resource    string `json:"resource"`
	Subresource string `json:"subresource"`
	Namespace   string `json:"namespace"`
	Name        string `json:"name"`
}

func (r right) String() string {
	return strings.TrimSpace(r.Verb + " " + path.Join(r.Resource, r.Subresource) + " " + path.Join(r.Namespace, r.Name))
}

// require asks the server whether the login has some rights, so that a missing one stops the plan and not the run.
// The review stores nothing. A server that offers none leaves it to the run.
func (a api) require(ctx context.Context, rights ...right) error {
	for _, r := range rights {
		attributes, _ := json.Marshal(r) // strings always have a JSON form
		review := `{"apiVersion": "authorization.k8s.io/v1", "kind": "SelfSubjectAccessReview", "spec": ` +
			`{"resourceAttributes": ` +
			string(attributes) + `}}`
		body, err := read(ctx, func() *rest.Request {
			return a.Post().AbsPath("/apis/authorization.k8s.io/v1/selfsubjectaccessreviews").
				SetHeader("Content-Type", "application/json").Body([]byte(review))
		})
		if err != nil && !transient(err) {
			return nil
		}
		var answer struct{ Status struct{ Allowed bool } }
		if err == nil {
			err = json.Unmarshal(body, &answer)
		}
		if err != nil {
			return fmt.Errorf("cannot ask whether the login may %s: %w", r, err)
		}
		if !answer.Status.Allowed {
			return kind.Permanent(fmt.Errorf("the kubeconfig's login may not %s. Grant that, or use another kubeconfig",
				r))
		}
	}
	return nil
}

// requireWrite is for the Plan of a step that has work, and will write the object.
func (f *fetched) requireWrite(ctx context.Context) error {
	return f.api.require(ctx, updateOf(f.at))
}

// updateOf is the right to write the object at a path: /api/VERSION or /apis/GROUP/VERSION, perhaps namespaces/NAME,
// and RESOURCE/NAME.
func updateOf(at string) right {
	parts := strings.Split(strings.TrimPrefix(at, "/"), "/")
	r := right{Verb: "update", Resource: parts[len(parts)-2], Name: parts[len(parts)-1]}
	if parts[0] == "apis" {
		r.Group, parts = parts[1], parts[1:]
	}
	if parts[2] == "namespaces" {
		r.Namespace = parts[3]
	}
	return r
}

// Allowed is the check that the login has a right. Put it before the first step, for what a later check or data block
// needs.
type Allowed struct {
	Access
	Verb      string `arg:"verb,required" doc:"Verb that must be allowed, such as get or list."`
	Resource  string `arg:"resource,required" doc:"Resource to check, such as secrets, daemonsets.apps or nodes/proxy."`
	Namespace string `arg:"namespace" doc:"Namespace to check. By default, all namespaces."`
	Name      string `arg:"name" doc:"Name of the object to check. By default, all objects."`
}

// AllowedKind defines the check "kube_allowed".
func AllowedKind() kind.Kind {
	return kind.Kind{
		Name:  "kube_allowed",
		Check: &Allowed{},
		Summary: "Passes when the kubeconfig's user has a permission. Steps check their own permissions, so use " +
			"this for what a later check or data block needs.",
		Example: `check "kube_allowed" "logs" {
  via      = group.control_plane[0]
  verb     = "get"
  resource = "nodes/proxy"
}
`,
	}
}

// Check implements kind.Check.
func (c *Allowed) Check(ctx context.Context, req kind.Request) error {
	a, err := c.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	r := right{Verb: c.Verb, Namespace: c.Namespace, Name: c.Name}
	r.Resource, r.Subresource, _ = strings.Cut(c.Resource, "/")
	r.Resource, r.Group, _ = strings.Cut(r.Resource, ".")
	return a.require(ctx, r)
}
