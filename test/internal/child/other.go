//go:build !unix

package child

import (
	"os"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

// Freeze does nothing: this system has no signal that stops a process.
func Freeze(*os.Process) {}

// Thaw does nothing, like Freeze.
func Thaw(*os.Process) {}
