package kube

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/dial"
	"github.com/migrate/migrate/steps/internal/wait"
)

// api is a connection to a cluster.
type api struct{ *rest.RESTClient }

// transient tells an error that is not the server's refusal.
func transient(err error) bool {
	refusal, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok {
		return !errors.As(err, new(*tls.CertificateVerificationError))
	}
	return refusal.ErrStatus.Code >= http.StatusInternalServerError
}

// read tries again for a while, because one of the servers behind a balancer may be restarting.
func read(ctx context.Context, request func() *rest.Request) (body json.RawMessage, err error) {
	err = wait.While(ctx, 2*dial.Timeout, transient, func() error {
		result := request().Do(ctx)
		body, _ = result.Raw()
		return result.Error()
	})
	return body, err
}

func get[T any](ctx context.Context, a api, at string) (object T, err error) {
	body, err := read(ctx, func() *rest.Request { return a.Get().AbsPath(at) })
	if err == nil {
		err = json.Unmarshal(body, &object)
	}
	if err != nil {
		return object, fmt.Errorf("cannot read %s: %w", at, err)
	}
	return object, nil
}

// list reads every page.
func list[T any](ctx context.Context, a api, at, selector string) (all []T, err error) {
	for next := ""; ; {
		var page struct {
			Metadata struct{ Continue string }
			Items    []T
		}
		body, err := read(ctx, func() *rest.Request {
			return a.Get().AbsPath(at).Param("limit", "100").Param("continue", next).Param("fieldSelector", selector)
		})
		if err == nil {
			err = json.Unmarshal(body, &page)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot list %s: %w", at, err)
		}
		all = append(all, page.Items...)
		next = page.Metadata.Continue
		if next == "" {
			return all, nil
		}
	}
}

func (a api) put(at string, object json.RawMessage) *rest.Request {
	return a.Put().AbsPath(at).SetHeader("Content-Type", "application/json").Param("fieldManager", "migrate").
		Param("fieldValidation", "Strict").Body([]byte(object))
}

// replace writes an object that was read. The server refuses it if it has changed since, and the engine then plans
// again.
func (a api) replace(ctx context.Context, at string, object json.RawMessage) error {
	err := a.put(at, object).Do(ctx).Error()
	switch {
	case err == nil:
		return nil
	case transient(err) || apierrors.IsConflict(err):
		return fmt.Errorf("%w: writing %s failed: %w", kind.ErrUnknownOutcome, at, err)
	}
	return fmt.Errorf("the API refused the change to %s: %w", at, err)
}

// Reference is the arguments that name an object.
type Reference struct {
	Access
	APIVersion string `arg:"api_version" doc:"API version of the object, such as apps/v1."`
	Kind       string `arg:"kind,required" doc:"Kind of the object, such as Deployment."`
	Namespace  string `arg:"namespace" doc:"Namespace of the object, if its kind is namespaced."`
}

func (r Reference) describe(name string) string {
	return "the " + r.Kind + " " + path.Join(r.Namespace, name)
}

// locate asks the server for the path of an object or, with no name, of all of its kind.
func (r Reference) locate(ctx context.Context, host kind.Reader, name string) (api, string, error) {
	problems := append(rest.IsValidPathSegmentName(name),
		rest.IsValidPathSegmentName(r.Namespace)...)
	if len(problems) > 0 {
		return api{}, "", kind.Permanent(fmt.Errorf("a name or a namespace %s", problems[0]))
	}
	a, err := r.connect(ctx, host)
	if err != nil {
		return a, "", err
	}
	group := path.Join("/api", r.APIVersion)
	if strings.Contains(r.APIVersion, "/") {
		group = path.Join("/apis", r.APIVersion)
	}
	served, err := get[struct {
		Resources []struct {
			Name, Kind string
			Namespaced bool
		}
	}](ctx, a, group)
	if err != nil {
		return a, "", err
	}
	for _, resource := range served.Resources {
		switch {
		case resource.Kind != r.Kind || strings.Contains(resource.Name, "/"):
		case resource.Namespaced && r.Namespace != "":
			return a, path.Join(group, "namespaces", r.Namespace, resource.Name, name), nil
		case resource.Namespaced && name != "":
			return a, "", kind.Permanent(fmt.Errorf("a %s is in a namespace, so give that too", r.Kind))
		default:
			return a, path.Join(group, resource.Name, name), nil
		}
	}
	return a, "", kind.Permanent(fmt.Errorf("%s has no kind %q. Check kind and api_version with: kubectl api-resources",
		r.APIVersion, r.Kind))
}

// fetched is an object as a Plan has read it, for its Apply to write.
type fetched struct {
	api    api
	at     string
	object json.RawMessage
}

func (r Reference) fetch(ctx context.Context, host kind.Reader, name string) (f fetched, err error) {
	if name == "" {
		return f, kind.Permanent(errors.New("the name is empty"))
	}
	f.api, f.at, err = r.locate(ctx, host, name)
	if err == nil {
		f.object, err = get[json.RawMessage](ctx, f.api, f.at)
	}
	return f, err
}

// Apply implements kind.Applier.
func (f *fetched) Apply(ctx context.Context, _ *kind.Host, _ kind.Change) error {
	if f.object == nil {
		return nil
	}
	return f.api.replace(ctx, f.at, f.object)
}

type metadata struct{ Name, Namespace string }
