package aws

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/migrate/migrate/engine/kind"
	"github.com/migrate/migrate/steps/internal/wait"
)

// errNotYet stands for AWS's own not-found, where a lookup has answered with nothing.
var errNotYet = errors.New("it does not exist")

func notFound(err error) bool {
	api, ok := errors.AsType[smithy.APIError](err)
	return errors.Is(err, errNotYet) || (ok && strings.HasSuffix(api.ErrorCode(), "NotFound"))
}

// unlessAbsent takes not-found for an answer.
func unlessAbsent(err error) error {
	if notFound(err) {
		return nil
	}
	return err
}

// eventually repeats a call while it does not find what an earlier one has just made.
func eventually(ctx context.Context, call func() error) error {
	return wait.While(ctx, time.Minute, notFound, call)
}

// outcome marks the failure of a write that may have taken effect all the same.
func outcome(err error) error {
	response, answered := errors.AsType[*smithyhttp.ResponseError](err)
	if errors.As(err, new(*smithyhttp.RequestSendError)) ||
		(answered && response.HTTPStatusCode() >= http.StatusInternalServerError) {
		return fmt.Errorf("%w: %w", kind.ErrUnknownOutcome, err)
	}
	return err
}

type paginator[Page, Options any] interface {
	HasMorePages() bool
	NextPage(context.Context, ...func(*Options)) (Page, error)
}

// all reads every page.
func all[Page, Options, Item any](
	ctx context.Context, pages paginator[Page, Options], items func(Page) []Item,
) (found []Item, err error) {
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		found = append(found, items(page)...)
	}
	return found, nil
}

func sorted(texts []string) []string { return slices.Compact(slices.Sorted(slices.Values(texts))) }

func without(texts, others []string) []string {
	return slices.DeleteFunc(sorted(texts), func(text string) bool { return slices.Contains(others, text) })
}

func list(texts []string) string { return strings.Join(sorted(texts), ", ") }
