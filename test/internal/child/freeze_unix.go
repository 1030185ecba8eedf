//go:build unix

package child

import (
	"os"
	"syscall"
)

// Freeze stops p until Thaw. A process that has ended is left alone.
func Freeze(p *os.Process) { _ = p.Signal(syscall.SIGSTOP) }

// Thaw lets p go on.
func Thaw(p *os.Process) { _ = p.Signal(syscall.SIGCONT) }
