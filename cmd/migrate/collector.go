package main

import (
	"os"
	"runtime/debug"
	"time"
)

// tuneCollector spends memory to make a short command quick, and then time to keep a run on many hosts small.
func tuneCollector() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(300)
		time.AfterFunc(100*time.Millisecond, func() { debug.SetGCPercent(40) })
	}
}
