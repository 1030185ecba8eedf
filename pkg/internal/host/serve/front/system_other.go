//go:build !unix

package front

import (
	"math"
	"net"
)

// openFiles returns how many files and connections the process may have open.
func openFiles() int { return math.MaxInt32 / 8 }

// hasInput cannot be told here without reading.
func hasInput(net.Conn) bool { return false }
