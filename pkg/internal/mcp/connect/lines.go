package connect

import (
	"bufio"
	"errors"
	"regexp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// edgeBytes is how much of each end of an overlong line is searched for its id.
const edgeBytes = 256

// readLine returns the next line. Of one that is too long to send, it leaves out
// enough of the middle to bound its memory, and it stays too long.
func readLine(r *bufio.Reader) ([]byte, error) {
	var line []byte
	for {
		part, err := r.ReadSlice('\n')
		if keep := mcp.MaxRequestBytes; len(line) > keep+edgeBytes {
			line = append(line[:keep], line[len(line)-edgeBytes:]...)
		}
		line = append(line, part...)
		if !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
}

const idPattern = `"id"\s*:\s*(-?\d+|"[\w .:-]*")\s*`

// Clients write the id among the plain members before "params", or after it.
var (
	idFirst = regexp.MustCompile(`^\s*\{[^{\[]*?` + idPattern + `,`)
	idLast  = regexp.MustCompile(`,\s*` + idPattern + `[^}\]]*\}\s*$`)
)

var outcomeFirst = regexp.MustCompile(`^\s*\{[^{\[]*?"(result|error)"\s*:`)

// isAnswer reports whether a line that cannot be parsed begins as an answer does.
func isAnswer(line []byte) bool { return outcomeFirst.Match(line[:min(len(line), edgeBytes)]) }

// idAtEdge returns the id of a message that cannot be parsed, or nil.
func idAtEdge(line []byte) []byte {
	match := idFirst.FindSubmatch(line[:min(len(line), edgeBytes)])
	if match == nil {
		match = idLast.FindSubmatch(line[max(0, len(line)-edgeBytes):])
	}
	if match == nil {
		return nil
	}
	return match[1]
}
