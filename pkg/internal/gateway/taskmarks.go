package gateway

import (
	"bytes"
	"encoding/json" // The other cannot write a time.Duration.
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/merge"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
	"github.com/tollgate-mcp/tollgate/pkg/policy"
)

const (
	// taskAttempts is how often a request tries to change a task that others are changing.
	taskAttempts = 8
	// unwatchedTime is how long before it is fetched a success may have come, and still clear a
	// mark. An agent could otherwise save it up, and shed whatever it has done since.
	unwatchedTime = time.Minute
)

var errTaskGone = errors.New("the task's document has expired")

// markedTask is the document of a task whose call sets or clears marks. It brings them to
// whichever instance delivers the result, and lets the task's end take effect once.
type markedTask struct {
	// Marks is nil if there is no such document.
	Marks *callMarks `json:"marks"`
	// Running is when the server last said that the task had not ended, if that matters to its marks.
	Running time.Time `json:"running"`
	// Ended is set when the task's end first passes the gateway, and Failed says that it was no
	// success. It lies back by the time that the task was unwatched.
	Ended  time.Time `json:"ended,omitzero"`
	Failed bool      `json:"failed,omitzero"`

	seal string
	doc  store.Doc
}

// markedTaskOf takes an id as the agent has it. It returns nil for a task without marks.
func markedTaskOf(id string) *markedTask {
	if seal := merge.Seal(id); strings.HasPrefix(seal, sealedMarked) {
		return &markedTask{seal: seal}
	}
	return nil
}

// unwatched returns for how long the task may have been over when the server was asked. The agent
// decides when that is, and must gain nothing by putting it off.
func (t *markedTask) unwatched(asked time.Time) time.Duration { return max(asked.Sub(t.Running), 0) }

// note reports whether the server has said anything that has to be kept.
func (t *markedTask) note(end mcp.Ending, asked, now time.Time) bool {
	switch {
	case end.Success != nil, end.Failed:
		t.Ended, t.Failed = now.Add(-t.unwatched(asked)).UTC(), end.Failed
	case end.Running && (t.Marks.Enforced.awaitsEnd() || t.Marks.Shadow.awaitsEnd()):
		t.Running = now.UTC()
	default:
		return false
	}
	return true
}

// beginTask stores the marks of the call that has begun the leg's task.
func (l *leg) beginTask(end mcp.Ending) error {
	for _, p := range l.policies {
		for _, use := range p.MarkUses() {
			if m := l.marks.of(p); use.Permits && !use.Forbids {
				m.Permitting = append(m.Permitting, use.Name)
			}
		}
	}
	t, now := l.task, l.gateway.Now()
	t.Marks, t.Running = l.marks, now.UTC()
	t.note(end, now, now)
	return l.saveTask(t)
}

func (l *leg) taskKey(t *markedTask) store.Key {
	return store.Key{Partition: store.State(l.access.Tenant.ID), Sort: account.ServerPrefix(l.access.Server.ID) + "task/" + secret.Hash(t.seal)}
}

func (l *leg) loadTask(t *markedTask) error {
	docs, err := l.gateway.Store.Docs.Get(l.ctx, l.taskKey(t))
	if err != nil {
		return fmt.Errorf("reading a task: %w", err)
	}
	if *t = (markedTask{seal: t.seal, doc: docs[0]}); t.doc.Rev == store.Absent {
		return nil
	}
	if err := json.Unmarshal(t.doc.Body, t); err != nil {
		return fmt.Errorf("decoding a task: %w", err)
	}
	if c, reset := t.Marks, l.access.Grant.Reset; c.Reset != reset {
		t.Marks = &callMarks{Enforced: c.Enforced.afterReset(), Shadow: c.Shadow.afterReset(), Session: c.Session, Reset: reset}
	}
	return nil
}

// afterReset keeps what does not rest on the generations, which a grant's reset has begun anew.
func (m modeMarks) afterReset() modeMarks {
	return modeMarks{Marking: policy.Marking{Set: firm(m.Marking).Set, Clear: m.Marking.Clear}, Permitting: m.Permitting}
}

// awaitsEnd reports whether it matters when the task ends.
func (m modeMarks) awaitsEnd() bool {
	return len(m.Marking.Clear) > 0 || slices.ContainsFunc(m.Marking.Set, func(set policy.Mark) bool { return !set.Firm })
}

// clearsLate returns what a success clears if it was unwatched for too long.
func (m modeMarks) clearsLate() policy.Marking {
	lapsed := func(u policy.Unmark) bool { return u.AfterSuccess && !slices.Contains(m.Permitting, u.Name) }
	return policy.Marking{Clear: slices.DeleteFunc(slices.Clone(m.Marking.Clear), lapsed)}
}

func (l *leg) reloadTask(t *markedTask) error {
	err := l.loadTask(t)
	if err == nil && t.Marks == nil {
		return errTaskGone
	}
	return err
}

func (l *leg) saveTask(t *markedTask) (err error) {
	if t.doc.Rev == store.Absent {
		t.doc = store.Doc{Key: l.taskKey(t), Expires: l.gateway.Now().Add(account.TaskTime)}
	}
	if t.doc.Body, err = json.Marshal(t); err == nil {
		t.doc.Rev, err = l.gateway.Store.Docs.Put(l.ctx, t.doc)
	}
	if err != nil {
		return fmt.Errorf("storing a task: %w", err)
	}
	return nil
}

// markTaskNews stores the marks of a notification about a task, which in a subscription may hold
// its result. Any other request hears only of the task that it is for, and of its result only in
// the answer.
func (l *leg) markTaskNews(data []byte) ([]byte, *withholding) {
	if !bytes.Contains(data, []byte(":"+sealedMarked)) {
		return data, nil
	}
	state := mcp.Lookup(data, "params")
	t := markedTaskOf(mcp.Text(mcp.Lookup(state, "taskId")))
	switch {
	case t == nil:
		return data, nil
	case l.message != nil && l.message.Method == mcp.MethodListen:
	case l.task != nil && l.task.seal == t.seal && mcp.Lookup(state, "result") == nil:
		return data, nil
	default:
		return nil, nil
	}
	l.endTurn()
	if err := l.loadTask(t); err != nil {
		l.logFault("reading a task's marks", err)
		return nil, &withholding{"The task's marks could not be read."}
	}
	if t.Marks == nil {
		return nil, nil
	}
	return data, l.markTask(t, mcp.TaskEnding(state))
}

// markTaskAnswer stores the marks of the answer to a request for the task.
func (l *leg) markTaskAnswer(result []byte) *withholding {
	t, read := l.task, mcp.TaskEnding
	if l.message.Method == mcp.MethodTaskResult {
		read = mcp.CallEnding
	}
	end := read(result)
	// Another request may have delivered the result while this one waited for it.
	if t.Ended.IsZero() && end.Success != nil {
		if err := l.reloadTask(t); err != nil {
			return l.unstored(l.marks, err)
		}
	}
	return l.markTask(t, end)
}

// markTask stores the marks of whatever the agent is about to be told of a task.
func (l *leg) markTask(t *markedTask, end mcp.Ending) *withholding {
	c := t.Marks
	marks, why := l.dueAt(c, end)
	if why != nil {
		end = mcp.Ending{}
	}
	cleared := marks.only(clears)
	if end.Success != nil && t.unwatched(l.relayed) > unwatchedTime {
		cleared = due{c.Enforced.clearsLate(), c.Shadow.clearsLate()}
	}
	if err := l.advanceTask(t, end, cleared); err != nil {
		return l.unstored(c, err)
	}
	if t.Failed || end.Success == nil {
		marks = marks.only(firm)
	} else {
		ago := l.gateway.Now().Sub(t.Ended)
		marks = marks.only(func(m policy.Marking) policy.Marking { return setAgo(m, ago) })
	}
	if err := l.storeMarks(t.Marks, marks); err != nil {
		return l.unstored(c, err)
	}
	return why
}

// advanceTask clears marks again for a task that was still running, and notes its end, if this is
// one. The clearing comes first, since nothing is cleared once the end has been noted.
func (l *leg) advanceTask(t *markedTask, end mcp.Ending, cleared due) error {
	for attempt := 1; t.Ended.IsZero(); attempt++ {
		if err := l.storeMarks(t.Marks, cleared); err != nil {
			return err
		}
		if !t.note(end, l.relayed, l.gateway.Now()) && cleared.empty() {
			return nil
		}
		if err := l.saveTask(t); !errors.Is(err, store.ErrConflict) || attempt == taskAttempts {
			return err
		}
		if err := l.reloadTask(t); err != nil {
			return err
		}
	}
	return nil
}

// setAgo returns the marks of a success that came so long ago. It clears nothing, and only a firm
// mark has its whole time from now.
func setAgo(m policy.Marking, ago time.Duration) (again policy.Marking) {
	for _, set := range m.Set {
		if !set.Firm {
			set.For -= max(ago, 0)
		}
		if set.For > 0 {
			again.Set = append(again.Set, set)
		}
	}
	return again
}
