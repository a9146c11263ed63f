package main

import (
	"os"
	"runtime/debug"
	"time"
)

// ballast counts as heap, so that a tiny heap is not collected all the time. It is never touched, but
// the extra garbage that it allows, 20 percent of its size, adds to the peak.
var ballast []byte //nolint:unused // only the collector looks at it

// tuneCollector spends memory to make a short command quick, and then time to keep a run on many hosts small.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
		time.AfterFunc(100*time.Millisecond, func() {
			ballast = make([]byte, 128<<20)
			debug.SetGCPercent(20)
		})
	}
}
