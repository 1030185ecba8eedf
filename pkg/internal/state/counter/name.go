package counter

import "time"

// Name returns the name of something that is stored beside the counters and has no window.
// Its kind keeps it apart from them, and from other kinds.
func Name(kind string, reset int, parts ...string) string {
	return name(time.Time{}, reset, append([]string{kind}, parts...)...)
}
