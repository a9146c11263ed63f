package progress

import (
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/migrate/migrate/engine"
)

func TestStalledReaderDelaysOnceAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		c, start := NewConsole(writer, io.Discard), time.Now()
		var want strings.Builder
		for i := range 1000 {
			Stream{To: io.MultiWriter(c.Stdout(), &want)}.Event(engine.Event{Type: engine.EventDone, Seq: i})
		}
		if waited := time.Since(start); waited != patience {
			t.Errorf("the run was held up for %s, want %s", waited, patience)
		}
		go func() {
			c.Close(nil)
			_ = writer.Close()
		}()
		<-time.After(time.Hour)
		if got, _ := io.ReadAll(reader); string(got) != want.String() {
			t.Errorf("the reader got %d bytes, want the %d that were written, in order", len(got), want.Len())
		}
	})
}

func TestSignalEndsTheWaitForAStalledReader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reader, writer := io.Pipe()
		defer func() { _ = reader.Close() }()
		c := NewConsole(writer, io.Discard)
		hurry := make(chan struct{})
		start := time.Now()
		_, _ = io.WriteString(c.Stdout(), "unread")
		time.AfterFunc(time.Hour, func() { close(hurry) })
		c.Close(hurry)
		if waited, want := time.Since(start), time.Hour+2*patience; waited != want {
			t.Errorf("waited %s, want %s", waited, want)
		}
	})
}
