//go:build unix && !linux

package child

import "syscall"

// A frozen process in a group of its own is sent SIGHUP when its parent dies.
func attributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }
