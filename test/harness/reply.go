package harness

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// Reply is the gateway's answer to a POST.
type Reply struct {
	Status int
	Header http.Header
	Body   string
	// Err is set if no whole answer came.
	Err error
}

// Message is a JSON-RPC response.
type Message struct {
	ID     json.RawMessage
	Result json.RawMessage
	Error  *struct {
		Code    int
		Message string
		Data    json.RawMessage
	}
}

func (r Reply) String() string {
	if r.Err != nil {
		return fmt.Sprintf("%d %s (%v)", r.Status, r.Body, r.Err)
	}
	return fmt.Sprintf("%d %s", r.Status, r.Body)
}

// Message returns the response that the body is or that ends its event stream.
// It is zero if there is none.
func (r Reply) Message() Message {
	candidates := []string{r.Body}
	if strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream") {
		candidates = []string{""}
		for line := range strings.Lines(r.Body) {
			if data, ok := strings.CutPrefix(line, "data:"); ok {
				candidates[len(candidates)-1] += data
			} else if strings.TrimSpace(line) == "" {
				candidates = append(candidates, "")
			}
		}
	}
	var last Message
	for _, text := range candidates {
		var m Message
		if json.Unmarshal([]byte(text), &m) == nil && (m.Result != nil || m.Error != nil) {
			last = m
		}
	}
	return last
}

type toolResult struct {
	IsError bool
	Content []struct{ Text string }
}

func (r Reply) result() (result toolResult, ok bool) {
	ok = r.Status == http.StatusOK && json.Unmarshal(r.Message().Result, &result) == nil
	return result, ok
}

// OK reports whether the answer is a result, and not a tool's error.
func (r Reply) OK() bool {
	result, ok := r.result()
	return ok && !result.IsError
}

// Refused reports whether the answer is a tool result marked as an error, which
// is how the gateway refuses a call.
func (r Reply) Refused() bool {
	result, ok := r.result()
	return ok && result.IsError
}

// Text returns what a model would read: the result's text, or the error's message.
func (r Reply) Text() string {
	if failure := r.Message().Error; failure != nil {
		return failure.Message
	}
	result, _ := r.result()
	var texts []string
	for _, content := range result.Content {
		texts = append(texts, content.Text)
	}
	return strings.Join(texts, "\n")
}
