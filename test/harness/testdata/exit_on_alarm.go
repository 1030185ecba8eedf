package build

import (
	"os"
	"os/signal"
	"syscall"
)

// Only builds that measure coverage have this file. os.Exit writes the counters,
// and like kill -9 lets nothing else finish.
func init() {
	alarm := make(chan os.Signal, 1)
	signal.Notify(alarm, syscall.SIGALRM)
	go func() {
		<-alarm
		os.Exit(1)
	}()
}
