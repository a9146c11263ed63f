package etcdapi

import (
	"context"
	"sync/atomic"

	"connectrpc.com/connect"
)

// Login is a user of etcd's. The clients of one cluster share it, because only a voter hands out a token, and a learner
// may want one too.
type Login struct {
	User, Password string
	token          atomic.Pointer[string]
}

// As returns a client that logs in once etcd denies it something.
func (c Client) As(login *Login) Client {
	c.login = login
	return c
}

// IsDenial reports whether etcd has refused a call for who made it.
func IsDenial(err error) bool {
	return Refused(err, PermissionDenied, UserEmpty, UserNotFound, UserNameNotFound, WrongPassword)
}

// wantsLogin reports whether a call that was refused may succeed with a new token. A member that restarts forgets all.
func (c Client) wantsLogin(err error) bool {
	return c.login != nil && (IsDenial(err) || Refused(err, InvalidToken, OldToken))
}

func (c Client) logIn(ctx context.Context) error {
	c.login.token.Store(nil)
	request := loginRequest{Name: c.login.User, Password: c.login.Password}
	reply, err := send[loginReply](ctx, c.As(nil), "Auth/Authenticate", request)
	if err == nil {
		c.login.token.Store(&reply.Token)
	}
	if Refused(err, NoAuthentication) {
		return nil
	}
	return err
}

func withToken[Request any](c Client, body *Request) *connect.Request[Request] {
	request := connect.NewRequest(body)
	if c.login == nil {
		return request
	}
	if token := c.login.token.Load(); token != nil {
		request.Header().Set("token", *token)
	}
	return request
}

// Authenticates reports whether etcd's own authentication is on, by a login that cannot succeed.
func (c Client) Authenticates(ctx context.Context) (bool, error) {
	_, err := send[loginReply](ctx, c.As(nil), "Auth/Authenticate", loginRequest{})
	switch {
	case Refused(err, NoAuthentication):
		return false, nil
	case IsDenial(err):
		return true, nil
	}
	return false, err
}
