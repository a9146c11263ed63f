package etcdapi

import (
	"errors"
	"net/url"
	"slices"
	"strings"

	"connectrpc.com/connect"
)

// Error is the failure of a call.
type Error struct {
	Message string
	// Answered says that the message is etcd's own.
	Answered bool
	// Unsure says that the call may have taken effect all the same.
	Unsure bool
}

func (e *Error) Error() string { return e.Message }

func errorOf(err error) error {
	if failure, ok := errors.AsType[*connect.Error](err); ok && connect.IsWireError(err) {
		unsure := failure.Code() == connect.CodeUnavailable || failure.Code() == connect.CodeDeadlineExceeded
		return &Error{Message: failure.Message(), Answered: true, Unsure: unsure}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	} else if failure, ok := errors.AsType[*connect.Error](err); ok {
		err = errors.New(failure.Message())
	}
	return &Error{Message: err.Error(), Unsure: true}
}

// Reason is etcd's words for a refusal.
type Reason string

// Some reasons.
const (
	PermissionDenied Reason = "permission denied"
	UserEmpty        Reason = "user name is empty"
	UserNotFound     Reason = "user not found"
	UserNameNotFound Reason = "user name not found"
	WrongPassword    Reason = "authentication failed, invalid user ID or password"
	InvalidToken     Reason = "invalid auth token"
	OldToken         Reason = "revision of auth store is old"
	NoAuthentication Reason = "authentication is not enabled"
	Compacted        Reason = "mvcc: required revision has been compacted"
	Downgrading      Reason = "cluster has a downgrade job in progress"
	NotLeader        Reason = "not leader"
	Unhealthy        Reason = "unhealthy cluster"
	LearnerNotReady  Reason = "can only promote a learner member which is in sync with leader"
	NotEnoughStarted Reason = "re-configuration failed due to not enough started members"
)

// Refused reports whether etcd has refused a call for one of the reasons.
// It goes by the words, because older releases give some no code of their own, and another prefix.
func Refused(err error, reasons ...Reason) bool {
	failure, ok := errors.AsType[*Error](err)
	if !ok || !failure.Answered {
		return false
	}
	_, reason, _ := strings.Cut(failure.Message, ": ")
	return slices.Contains(reasons, Reason(reason))
}

// IsUnsure reports whether a call that has failed may have taken effect.
func IsUnsure(err error) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Unsure
}
