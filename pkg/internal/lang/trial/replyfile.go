package trial

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/textfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

// Form is what a file was taken for.
type Form string

// The forms. Text becomes a result's one block.
const (
	FormResponse Form = "response"
	FormResult   Form = "result"
	FormText     Form = "text"
)

// ReadReply reads a whole JSON-RPC response, or the result in one. Anything else, other JSON included, is text.
func ReadReply(file io.Reader) (Reply, Form, error) {
	tooLarge := fmt.Errorf("as a message it has more than %d MiB, which is the most that the gateway reads", rules.MaxResultBytes>>20)
	most := textfile.MaxEncoded(rules.MaxResultBytes)
	data, err := io.ReadAll(io.LimitReader(file, int64(most)+1))
	if err != nil {
		return nil, "", err
	}
	if len(data) > most {
		return nil, "", tooLarge
	}
	text, err := textfile.Decode(data, textfile.Document)
	if err != nil {
		return nil, "", err
	}
	if len(bytes.TrimSpace(text)) == 0 {
		return nil, "", errors.New("it is empty")
	}
	reply, form := replyOf(text)
	if len(reply) > rules.MaxResultBytes {
		return nil, "", tooLarge
	}
	return reply, form, nil
}

// replyOf leaves out a file's layout, which a server would not send and max_bytes would count.
func replyOf(text []byte) (Reply, Form) {
	switch m := membersOf(text); {
	case m["jsonrpc"] != nil && (m["result"] != nil || m["error"] != nil):
		return compact(text), FormResponse
	case m.isResult():
		return replyWith(compact(text)), FormResult
	}
	return replyWith(textResult(string(text))), FormText
}

// isResult goes by what a tool's own data, which may also have "content" or "messages", is unlikely to have.
func (m members) isResult() bool {
	for list, key := range map[string]string{"content": "type", "contents": "uri", "messages": "role"} {
		if m[list].Kind() != '[' {
			continue
		}
		if items := itemsOf(m[list]); len(items) == 0 || membersOf(items[0])[key] != nil {
			return true
		}
	}
	return m["structuredContent"] != nil || m["isError"] != nil || m["resultType"] != nil
}
