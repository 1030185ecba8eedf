// Package problem holds the errors whose text is written for the user. Any
// other error is internal: it is logged, and the user learns only that it
// happened.
package problem

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
)

// Kind sorts problems by what the user can do about them.
type Kind int

// The kinds, each with the HTTP status that stands for it.
const (
	Invalid         Kind = http.StatusUnprocessableEntity
	Unauthenticated Kind = http.StatusUnauthorized
	Forbidden       Kind = http.StatusForbidden
	NotFound        Kind = http.StatusNotFound
	Conflict        Kind = http.StatusConflict
	// Upstream is a failure of a server that the user named. It is no 502,
	// which proxies replace with a page of their own.
	Upstream Kind = http.StatusFailedDependency
	// Unavailable stands in for an internal error.
	Unavailable Kind = http.StatusServiceUnavailable
)

// Error says what is wrong and what to do next. It never holds a secret. A use
// case that returns one has changed nothing.
type Error struct {
	Kind    Kind
	Message string
	Details []Detail
	// console is Message for someone who has no command line, if that differs.
	console string
}

// Detail places a problem in a field of the request, or in a file's text.
type Detail struct {
	Field        string
	Message      string
	Line, Column int
}

func (e *Error) Error() string { return e.Message }

// Errorf returns a problem of this kind.
func (k Kind) Errorf(format string, args ...any) error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Field returns an Invalid problem about one field, named as in the API's JSON.
func Field(field, format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	return &Error{Kind: Invalid, Message: message, Details: []Detail{{Field: field, Message: message}}}
}

// Advise adds to a problem what to do next: for the API and the command line, and
// for the console, which names no command or flag. Either may be empty.
func Advise(err error, command, console string) error {
	p, ok := errors.AsType[*Error](err)
	if !ok {
		return err
	}
	join := func(advice string) string { return strings.TrimSuffix(p.Message+"; "+advice, "; ") }
	advised := &Error{Kind: p.Kind, Message: join(command), Details: slices.Clone(p.Details), console: join(console)}
	for i, detail := range advised.Details {
		if detail.Message == p.Message {
			advised.Details[i].Message = advised.Message
		}
	}
	return advised
}

// ConsoleText is the message as the console shows it.
func (e *Error) ConsoleText() string { return cmp.Or(e.console, e.Message) }

// Is reports whether err is a problem of this kind.
func (k Kind) Is(err error) bool {
	p, ok := errors.AsType[*Error](err)
	return ok && p.Kind == k
}
