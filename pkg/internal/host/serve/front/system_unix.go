//go:build unix

package front

import (
	"math"
	"net"
	"syscall"
)

// openFiles returns how many files and connections the process may have open.
func openFiles() int {
	const plenty = math.MaxInt32 / 8
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return plenty
	}
	return int(min(limit.Cur, plenty)) //nolint:gosec // It is at most plenty.
}

// hasInput reports whether bytes have arrived on conn that nobody has read.
func hasInput(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	var n int
	if raw, err := socket.SyscallConn(); err == nil {
		// Go's sockets never block, and an error leaves n at 0 or below.
		_ = raw.Control(func(fd uintptr) { n, _, _ = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK) }) //nolint:gosec // A descriptor is an int.
	}
	return n > 0
}
