package console

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/money"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

// Posted returns a field of the form that was sent.
func (v *visit) Posted(name string) string { return strings.TrimSpace(v.r.PostForm.Get(name)) }

// field is a labelled input or select.
type field struct {
	Name, Label, Kind, Value, Hint, Example string
	Choices                                 []string
	Required, Invalid                       bool
	// typed is set when Value is what was posted.
	typed bool
}

// Field returns an input that holds what was typed into it, if anything was.
func (v *visit) Field(name, label string) field {
	f := field{Name: name, Label: label, Kind: "text", Value: v.r.PostForm.Get(name), typed: v.r.PostForm.Has(name)}
	if v.Problem != nil {
		f.Invalid = slices.ContainsFunc(v.Problem.Details, func(d problem.Detail) bool { return d.Field == name })
	}
	return f
}

// Filter returns an input of a form that makes the page's query.
func (v *visit) Filter(name, label string) field { return v.Field(name, label).or(v.Query(name)) }

// Autofill keeps a browser from putting the token that it saved at sign-in where
// a server's key belongs. Browsers ignore "off" for passwords.
func (f field) Autofill() string {
	if f.Kind == "password" && f.Name != "token" {
		return "new-password"
	}
	return "off"
}

func (f field) or(value string) field {
	if !f.typed {
		f.Value = value
	}
	return f
}

// Checked reports the state of a checkbox of the form with this action.
func (v *visit) Checked(action, name string, stored bool) bool {
	if v.Posted("do") == action {
		return v.Posted(name) != ""
	}
	return stored
}

// Ticked reports whether this one of several checkboxes with a name was sent.
func (v *visit) Ticked(name, value string) bool { return slices.Contains(v.r.PostForm[name], value) }

// reading converts a form's fields, and notes the first that is wrong. An empty
// field is zero.
type reading struct {
	v   *visit
	err error
}

func convert[T ~int64](r *reading, name string, parse func(string) (T, error)) int64 {
	text := r.v.Posted(name)
	if text == "" {
		return 0
	}
	value, err := parse(text)
	if err != nil && r.err == nil {
		r.err = problem.Field(name, "%v", err)
	}
	return int64(value)
}

func (r *reading) dollars(name string) int64 { return convert(r, name, money.Parse) }

func (r *reading) millis(name string) int64 {
	return convert(r, name, func(text string) (int64, error) {
		d, err := timetext.Parse(text)
		if err == nil && d > 0 && d.Milliseconds() == 0 {
			err = errors.New("a duration must be at least 1ms")
		}
		return d.Milliseconds(), err
	})
}

func (r *reading) count(name string) int64 {
	return convert(r, name, func(text string) (int64, error) {
		n, err := strconv.ParseUint(text, 10, 31)
		if err != nil {
			return 0, errors.New(strconv.Quote(text) + " is not a whole number such as 1000")
		}
		return int64(n), nil
	})
}

// confirmed has the person type the name of what cannot be brought back.
func (v *visit) confirmed(name string) error {
	if v.Posted("confirm") != name {
		return problem.Field("confirm", "type %q to confirm", name)
	}
	return nil
}
