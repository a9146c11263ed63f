package lab

import (
	"context"
	"net"
	"time"
)

// Delay relays connections to an address, and holds each byte back for half the round trip in each direction.
// It returns where it listens on the operator's side, until ctx ends.
func (l *Lab) Delay(ctx context.Context, address string, roundTrip time.Duration) (net.Addr, error) {
	listener, err := l.Listen()
	if err != nil {
		return nil, err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			far, err := l.Dial(ctx, address)
			if err != nil {
				_ = near.Close()
				continue
			}
			go relay(near, far, roundTrip/2)
			go relay(far, near, roundTrip/2)
		}
	}()
	return listener.Addr(), nil
}

func relay(from, to net.Conn, delay time.Duration) {
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 1024)
	go func() {
		defer close(wire)
		buffer := make([]byte, 64<<10)
		for n, err := from.Read(buffer); err == nil; n, err = from.Read(buffer) {
			wire <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	for p := range wire {
		<-time.After(time.Until(p.due))
		_, _ = to.Write(p.data) // the other relay meets a failure too
	}
	_ = to.Close()
}
