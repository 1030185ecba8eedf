package merge

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// ErrElsewhere reports a name or an id that is not this server's.
var ErrElsewhere = errors.New("the message names another server, or none")

// What names the server in each message that goes to only one.
var (
	byName     = inward(map[role][]string{name: {"params name"}})
	byURI      = inward(map[role][]string{uri: {"params uri"}})
	byRef      = inward(map[role][]string{name: {"params ref name"}, uri: {"params ref uri"}})
	byTask     = inward(map[role][]string{task: {"params taskId"}})
	byQuestion = inward(map[role][]string{question: {"id"}})
	byProgress = inward(map[role][]string{question: {"params progressToken"}})
)

func inward(roles map[role][]string) *mcp.Paths[role] {
	roles[relatedTask] = relatedPaths
	return mcp.NewPaths(roles)
}

// pathsOf returns nil for a message of any other kind, and for a method that its era lacks.
func pathsOf(m *mcp.Message) *mcp.Paths[role] {
	switch {
	case m == nil, m.MirrorsParams() && slices.Contains([]string{"resources/subscribe", "resources/unsubscribe", "tasks/result"}, m.Method):
		return nil
	case m.Kind == mcp.Response:
		return byQuestion
	case strings.HasPrefix(m.Method, "tasks/") && m.Subject() != "":
		return byTask
	}
	switch m.Method {
	case mcp.MethodCallTool, "prompts/get":
		return byName
	case "resources/read", "resources/subscribe", "resources/unsubscribe":
		return byURI
	case "completion/complete":
		return byRef
	case "notifications/progress":
		return byProgress
	}
	return nil
}

// Route reports whether m, which may be nil, is of a kind that goes to one server, and
// returns the alias that it names, or "".
func Route(m *mcp.Message) (alias string, single bool) {
	paths := pathsOf(m)
	switch {
	case paths == nil:
		return "", false
	case len(m.Targets) > 0:
		return AliasOf(m.Targets[0]), true
	}
	_, _ = paths.Rewrite(m.Body, func(r role, value []byte) []byte { // The body has been read before.
		if r != relatedTask {
			alias, _ = r.split(mcp.Text(value))
		}
		return nil
	})
	return alias, true
}

// Inward returns a message that Route has led here, or any for a server that is Alone, with
// the server's own names and ids.
func (s *Server) Inward(m *mcp.Message) (*mcp.Message, error) {
	if s.Alone {
		return s.inwardAlone(m)
	}
	return rewrite(m, pathsOf(m), s.own)
}

func rewrite(m *mcp.Message, paths *mcp.Paths[role], replace func(role, []byte) ([]byte, error)) (*mcp.Message, error) {
	var failed error
	body, err := paths.Rewrite(m.Body, func(r role, value []byte) []byte {
		if failed != nil {
			return nil
		}
		own, err := replace(r, value)
		failed = err
		return own
	})
	if err = errors.Join(failed, err); err != nil {
		return nil, err
	}
	return rewritten(m, body)
}

func rewritten(m *mcp.Message, body []byte) (*mcp.Message, error) {
	own, refusal := m.Rewritten(body)
	if refusal != nil {
		return nil, ErrElsewhere
	}
	return own, nil
}

// own returns a value of the agent's as the server knows it, or nil to leave it as it is.
func (s *Server) own(r role, value []byte) ([]byte, error) {
	text := mcp.Text(value)
	of, own := r.split(text)
	switch {
	case string(value) == `""`, string(value) == "null":
		return nil, nil // A completion may leave its other reference empty.
	case of != s.Alias, r == uri && isView(own):
		return nil, ErrElsewhere
	case r == question:
		return s.ownQuestion(own)
	case r == relatedTask && strings.HasPrefix(own, unsealed):
		return mcp.Quote(own[len(unsealed):]), nil
	case r == task, r == relatedTask:
		id, err := s.OpenTask(own)
		s.knowTask(id, text)
		return mcp.Quote(id), err
	}
	return mcp.Quote(own), nil
}

func (s *Server) ownQuestion(tagged string) ([]byte, error) {
	token, ok := strings.CutPrefix(tagged, s.Session()+":")
	id := jsontext.Value(token)
	if !ok || !id.IsValid() || id.Kind() != '"' && id.Kind() != '0' {
		return nil, ErrElsewhere
	}
	return id, nil
}
