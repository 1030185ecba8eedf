package merge

import (
	"errors"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

// AloneAlias stands in the ids of tasks at a server's own URL, where it has no alias.
const AloneAlias = "tollgate"

// Where a message has the id of a task that it is about, and of one that it belongs to.
var (
	taskPaths    = []string{"result taskId", "result task taskId", "params taskId", "params notifications taskIds *"}
	relatedPaths = []string{"result" + relatedPath, "params" + relatedPath}

	allTasks     = mcp.NewPaths(map[role][]string{task: taskPaths, relatedTask: relatedPaths})
	relatedTasks = mcp.NewPaths(map[role][]string{relatedTask: relatedPaths})
)

// Seal returns what SealTask made of a task's id as the agent has it, or "".
func Seal(id string) string {
	_, sealed := task.split(id)
	return sealed
}

// inwardAlone leaves the ids of the client's own tasks as they are.
func (s *Server) inwardAlone(m *mcp.Message) (*mcp.Message, error) {
	switch {
	case m.NamesTask() && !s.Bare && (m.Subject() == "" || len(m.Targets) > 0):
		return nil, ErrElsewhere // A lenient server might find an id in it.
	case m.NamesTask(), m.Method == mcp.MethodListen:
		return rewrite(m, allTasks, s.ownAlone)
	}
	return rewrite(m, relatedTasks, s.ownAlone)
}

func (s *Server) ownAlone(r role, value []byte) ([]byte, error) {
	if len(s.tasks) > mcp.MaxSubscriptions {
		return nil, ErrElsewhere
	}
	own, err := s.own(r, value)
	if !errors.Is(err, ErrElsewhere) || r == task && !s.Bare {
		return own, err
	}
	if id := mcp.Text(value); r == task {
		s.knowTask(id, id)
	}
	return nil, nil
}

// outwardAlone drops the news of a task that the agent's request did not name.
func (s *Server) outwardAlone(reply *mcp.Reply, data []byte) ([]byte, error) {
	if reply.Kind == mcp.Request && strings.HasPrefix(reply.Method(), "tasks/") {
		return data, nil // It is about a task of the client's.
	}
	w := outwardWalk{Server: s, data: data, response: reply.Kind == mcp.Response}
	data, err := allTasks.Rewrite(data, w.rename)
	if err != nil || w.stray && reply.Kind == mcp.Notification {
		return nil, err
	}
	return data, w.err
}
