package merge

import (
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// unsealed starts the id of a task that the exchange does not know. It leads nowhere.
const unsealed = ":"

// The paths go by a message's shape, whatever its method, so that no choice of method hides one.
var (
	inReplies   = outward()
	inQuestions = outward("id", "params _meta progressToken")
)

func outward(questions ...string) *mcp.Paths[role] {
	uris := []string{"params uri", "params notifications resourceSubscriptions *", "result contents * uri", "error data uri"}
	// A finished task holds its result.
	blocks := []string{"result content *", "result messages * content", "result result content *", "params result content *"}
	samplings, contexts := []string{"params", "result inputRequests * params", "params inputRequests * params"}, []string(nil)
	for _, params := range samplings {
		// A message to sample from has one block or many, and a tool's result among them has its own.
		blocks = append(blocks, params+" messages * content content *", params+" messages * content * content *")
		contexts = append(contexts, params+" includeContext")
	}
	for _, block := range blocks {
		uris = append(uris, block+" uri", block+" resource uri")
	}
	return mcp.NewPaths(map[role][]string{
		uri:            uris,
		task:           taskPaths,
		relatedTask:    relatedPaths,
		question:       append(questions, "params requestId"),
		label:          {"params logger", "params elicitationId", "error data elicitations * elicitationId"},
		progress:       {"params progressToken"},
		includeContext: contexts,
	})
}

// Outward returns data, which is what has become of reply, with the alias in its URIs and
// ids. It returns nil for a request or notification that the agent must not see.
func (s *Server) Outward(reply *mcp.Reply, data []byte) ([]byte, error) {
	if s.Alone {
		return s.outwardAlone(reply, data)
	}
	paths := inReplies
	if reply.Kind == mcp.Request {
		// The client's own tasks are those of all servers.
		if strings.HasPrefix(strings.ToLower(reply.Method()), "tasks/") {
			return nil, nil
		}
		paths = inQuestions
	}
	w := outwardWalk{Server: s, data: data, response: reply.Kind == mcp.Response}
	data, err := paths.Rewrite(data, w.rename)
	switch {
	case err != nil:
		return nil, err
	case w.stray && !w.response:
		return nil, nil
	}
	return data, w.err
}

type outwardWalk struct {
	*Server
	data     []byte
	response bool
	// begun is nil until it is needed.
	begun []string
	// stray is set for news of a call or a task that may be another server's.
	stray bool
	err   error
}

func (w *outwardWalk) rename(r role, value []byte) []byte {
	switch r {
	case question:
		return mcp.Quote(r.prefix(w.Alias) + w.Session() + ":" + string(value))
	case task, relatedTask:
		return w.task(r, value)
	case progress:
		w.stray = w.stray || !w.Reports(value)
		return nil
	case includeContext:
		// To the client, "this server" is all of them.
		return []byte(`"none"`)
	default:
		return r.prefixed(w.Alias, value)
	}
}

// begins reports whether the response begins this task. It may only repeat an id that the agent
// has sent, which must not get a seal for another tool.
func (w *outwardWalk) begins(id string) bool {
	if w.begun == nil {
		result := mcp.Lookup(w.data, "result")
		w.begun = []string{mcp.Text(mcp.Lookup(result, "taskId")), mcp.Text(mcp.Lookup(result, "task", "taskId"))}
	}
	return id != "" && slices.Contains(w.begun, id)
}

func (w *outwardWalk) task(r role, value []byte) []byte {
	if value[0] != '"' {
		return nil
	}
	id := mcp.Text(value)
	// One task is all that a call can begin.
	if w.tasks[id] == "" && w.response && w.SealTask != nil && (r == task || w.begins(id)) {
		var sealed string
		sealed, w.err = w.SealTask(id)
		w.SealTask = nil
		w.knowTask(id, r.prefix(w.Alias)+sealed)
	}
	if known := w.tasks[id]; known != "" {
		return mcp.Quote(known)
	}
	w.stray = w.stray || r == task
	if w.Alone {
		return nil
	}
	return mcp.Quote(r.prefix(w.Alias) + unsealed + id)
}
