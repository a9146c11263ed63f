package main

import (
	"os"
	"syscall"
	"testing"
	"testing/synctest"
)

func TestOnlyADeliberateSecondSignalAborts(t *testing.T) {
	const hup, ctrlC, term = syscall.SIGHUP, syscall.SIGINT, syscall.SIGTERM
	for _, c := range []struct {
		signals []os.Signal
		aborts  bool
	}{
		{[]os.Signal{hup, hup, hup}, false},
		{[]os.Signal{ctrlC, hup}, false},
		{[]os.Signal{term, hup}, false},
		{[]os.Signal{ctrlC, ctrlC}, true},
		{[]os.Signal{hup, hup, term}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			signals := make(chan os.Signal)
			stops := 0
			aborted := false
			go escalate(t.Context(), signals, func() { stops++ }, func() { aborted = true })
			for _, signal := range c.signals {
				signals <- signal
			}
			synctest.Wait()
			if stops != 1 || aborted != c.aborts {
				t.Errorf("%v: stopped %d times, aborted %t", c.signals, stops, aborted)
			}
		})
	}
}
