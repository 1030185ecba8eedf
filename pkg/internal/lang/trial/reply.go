package trial

import (
	"bytes"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// Reply is a server's whole JSON-RPC response.
type Reply []byte

func replyWith(result []byte) Reply {
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":1,"result":%s}`, result)
}

func textResult(text string) []byte {
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]}`, tree.AppendString(nil, text))
}

// members is an object whose values keep their bytes. It is empty for anything else.
type members map[string]jsontext.Value

func membersOf(object []byte) (m members) {
	if json.Unmarshal(object, &m, jsontext.AllowDuplicateNames(true)) != nil {
		return nil
	}
	return m
}

// Body returns the result or, if there is none, the error.
func (r Reply) Body() (body []byte, isResult bool) {
	m := membersOf(r)
	if result, has := m["result"]; has {
		return result, true
	}
	return m["error"], false
}

// texts returns the body's strings, keys and numbers, as a client would read them.
func (r Reply) texts() (texts []string) {
	body, _ := r.Body()
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowDuplicateNames(true))
	for {
		token, err := decoder.ReadToken()
		if err != nil {
			return texts
		}
		if kind := token.Kind(); kind == '"' || kind == '0' {
			texts = append(texts, token.String())
		}
	}
}

// Text returns the text of a result that has one text block and nothing else, and otherwise the body's JSON.
func (r Reply) Text() string {
	body, _ := r.Body()
	var only struct {
		Content [1]struct {
			Type string  `json:"type"`
			Text *string `json:"text"`
		} `json:"content"`
	}
	if json.Unmarshal(body, &only, json.RejectUnknownMembers(true)) == nil && only.Content[0].Text != nil {
		return *only.Content[0].Text
	}
	return plain.Indent(body)
}
