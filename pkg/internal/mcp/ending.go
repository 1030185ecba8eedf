package mcp

import "strings"

// MethodTaskResult asks, in the legacy era, for what a task's call would have been answered.
const MethodTaskResult = "tasks/result"

// NamesTask reports whether m, which may be nil, is a request about one task, in any spelling.
func (m *Message) NamesTask() bool {
	if !m.IsRequest() || m.Method == methodListTasks {
		return false
	}
	family, _, nested := strings.Cut(m.Method, "/")
	return nested && resembles([]byte(family), "tasks") != ""
}

// Ending is what a message says about how a call has ended. The zero value says nothing.
type Ending struct {
	// Success is the call's result, if that is complete and no error.
	Success []byte
	// Failed is set if the call has ended in another way, and Running if its task has not ended.
	Failed, Running bool
}

// resultFields are the members of a result or a task that say what it is.
type resultFields struct {
	isError                          bool
	resultType, task, status, result []byte
}

func readResultFields(object []byte) (f resultFields, ok bool) {
	if !isObject(object) {
		return f, false
	}
	err := scan(object, lenient, func(s *scanner) error {
		return s.object(func(key []byte) error {
			value, err := s.value()
			switch resembles(key, "isError", "resultType", "task", "status", "result") {
			case "isError":
				f.isError = f.isError || !isAbsent(value) && string(value) != "false"
			case "resultType":
				f.resultType = value
			case "task":
				f.task = value
			case "status":
				f.status = value
			case "result":
				f.result = value
			}
			return err
		})
	})
	return f, err == nil
}

// CallEnding reads a call's result, which is valid JSON or nil. One that begins a task, or asks
// for another round, says nothing.
func CallEnding(result []byte) Ending {
	f, ok := readResultFields(result)
	switch {
	case !ok, !isAbsent(f.resultType) && textOf(f.resultType) != "complete", isString(Lookup(f.task, "taskId")):
		return Ending{}
	case f.isError:
		return Ending{Failed: true}
	}
	return Ending{Success: result}
}

// TaskEnding reads a task's state, as tasks/get and a notification give it in either era. Only
// a modern one has the result.
func TaskEnding(state []byte) Ending {
	f, _ := readResultFields(state)
	switch textOf(f.status) {
	case "working", "input_required":
		return Ending{Running: true}
	case "failed", "cancelled":
		return Ending{Failed: true}
	case "completed":
		return CallEnding(f.result)
	}
	return Ending{}
}
