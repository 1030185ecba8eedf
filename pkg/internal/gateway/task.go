package gateway

import (
	"bytes"
	"errors"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// sealedMarked starts the seal of a task whose call sets or clears marks. A version that knows
// no marks takes it for forged.
const sealedMarked = "m."

// taskPurpose binds a task's id to the grant and the server.
func taskPurpose(to account.Access, marked bool) string {
	purpose := "task/" + to.Tenant.ID + "/" + to.Server.ID + "/" + to.Grant.ID
	if marked {
		purpose += "/marked"
	}
	return purpose
}

// sealTask seals the id of the task that the call has begun, with its tool.
func (l *leg) sealTask(id string) (string, error) {
	marked := l.marks != nil
	box, err := l.gateway.Ring.Seal(l.ctx, taskPurpose(l.access, marked), []byte(l.message.Targets[0].Name+"\x00"+id))
	if err != nil || !marked {
		return string(box), err
	}
	l.task = &markedTask{seal: sealedMarked + string(box)}
	return l.task.seal, nil
}

func (r *request) unsealTask(to account.Access, sealed string) (tool, id string, err error) {
	box, marked := strings.CutPrefix(sealed, sealedMarked)
	content, err := r.gateway.Ring.Open(r.ctx, taskPurpose(to, marked), secret.Box(box))
	if errors.Is(err, secret.ErrForged) {
		return "", "", merge.ErrElsewhere
	}
	tool, id, _ = strings.Cut(string(content), "\x00")
	return tool, id, err
}

// taskOpener returns what gives the server's own id of a task.
func (r *request) taskOpener(to account.Access) func(sealed string) (string, error) {
	return func(sealed string) (string, error) {
		_, id, err := r.unsealTask(to, sealed)
		return id, err
	}
}

// toolOfTask returns the tool whose task the request is for, if its id says that.
func (l *leg) toolOfTask() (name string, known bool) {
	if l.taskID == "" {
		return "", false
	}
	name, _, err := l.unsealTask(l.access, merge.Seal(l.taskID))
	return name, err == nil
}

// sealsTasks reports whether a task's result has to meet the rules of the call that began it.
func (l *leg) sealsTasks() bool { return l.hasMarks() || l.hasResults() }

// namesAlone returns the sealing of tasks' ids at a server's own URL, or its alias's.
func (l *leg) namesAlone() *merge.Server {
	return &merge.Server{Alias: merge.AloneAlias, Alone: true, Bare: !l.enforcesMarks() && !l.enforcesResults(), OpenTask: l.taskOpener(l.access)}
}

// noteTask remembers the task that the request is for, while the message still has its seal.
func (l *leg) noteTask() {
	if l.message.NamesTask() {
		l.taskID, l.task = l.message.Subject(), markedTaskOf(l.message.Subject())
	}
}

// openTask gives the message the server's own ids of tasks, where routing has not, and finds the
// marks of the task that it is for.
func (l *leg) openTask() refusal {
	if l.link == nil && l.mayHaveSeals() {
		if refused := l.unsealMessage(); refused != nil {
			return refused
		}
	}
	if l.task == nil {
		return nil
	}
	if err := l.loadTask(l.task); err != nil {
		return fault{"reading a task's marks", err}
	}
	switch l.marks = l.task.Marks; {
	case l.marks != nil:
	case l.enforcesMarks():
		return unknownTask()
	default:
		l.task = nil
	}
	return nil
}

// mayHaveSeals reports whether the message has to be searched for the ids of tasks. A task may
// outlast the rules that sealed it.
func (l *leg) mayHaveSeals() bool {
	m := l.message
	if m == nil || l.leadsToNoServer() {
		return false
	}
	sealed := func() bool { return bytes.Contains(m.Body, []byte(merge.AloneAlias+":")) }
	if m.NamesTask() || m.Method == mcp.MethodListen {
		return l.sealsTasks() || sealed()
	}
	return l.sealsTasks() && sealed()
}

func (l *leg) unsealMessage() refusal {
	defer l.endTurn()
	if refused := l.turnFor(l.message.Body); refused != nil {
		return refused
	}
	l.names = l.namesAlone()
	own, err := l.names.Inward(l.message)
	if errors.Is(err, merge.ErrElsewhere) {
		return unknownTask()
	}
	if err != nil {
		return fault{"opening a task's id", err}
	}
	if own.Subject() != l.message.Subject() {
		l.noteTask()
		l.mirrorName(own)
	}
	l.message = own
	return nil
}

// mirrorName keeps the agent's Mcp-Name header true of a message that has been rewritten.
func (r *request) mirrorName(m *mcp.Message) {
	if r.in.Header[mcp.HeaderName] != nil {
		r.in = r.in.Clone(r.in.Context())
		r.in.Header.Set(mcp.HeaderName, mcp.HeaderValue(m.Subject()))
	}
}

func unknownTask() refusal {
	return deny(audit.UnknownTask, "This is no task of this key's, or it is too old. Use its id exactly as you were given it, or call the tool again.")
}
