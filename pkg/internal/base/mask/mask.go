// Package mask finds, in the settings of a server, the texts that an agent must
// not be shown.
//
// It errs in two directions. An error is searched for all that may be secret,
// since a garbled error harms little. Any other message is searched only for what
// plainly is, since it may be a file that the agent will write back.
package mask

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Secrets are texts to hide. Each list has the longest first, so that hiding one
// leaves no part of another. The zero value hides nothing.
type Secrets struct {
	// Everywhere is what is plainly secret.
	Everywhere []string
	// InErrors is all of that, and whatever else may be.
	InErrors []string
}

// Holder is a transport that has credentials of its own.
type Holder interface {
	Secrets() Secrets
}

// Of returns the secrets of a transport, which has none unless it is a Holder.
func Of(transport http.RoundTripper) Secrets {
	if holder, ok := transport.(Holder); ok {
		return holder.Secrets()
	}
	return Secrets{}
}

// Shorter values are taken for settings ("true", "v2", "mcp"), whose removal would
// garble messages and protect nothing.
const (
	minHeader  = 6
	minQuery   = 8
	minCommand = 8
	minPath    = 12
	minCookie  = 16
)

// possible adds texts that may be secret, if they have at least shortest bytes.
func (s *Secrets) possible(shortest int, texts ...string) {
	for _, text := range texts {
		if len(text) >= shortest {
			s.InErrors = append(s.InErrors, text)
		}
	}
}

// certain adds secrets, also as a URL and as JSON inside a string would hold them.
func (s *Secrets) certain(shortest int, texts ...string) {
	for _, text := range texts {
		if len(text) >= shortest {
			s.Everywhere = append(s.Everywhere, text, url.QueryEscape(text), strings.ReplaceAll(text, "/", `\/`))
		}
	}
}

// named adds a value that may be secret, and plainly is if its name or shape says so.
func (s *Secrets) named(shortest int, name, value string) {
	s.possible(shortest, value)
	if isSecret(name, value) {
		s.certain(shortest, value)
	}
}

func (s *Secrets) finished() Secrets {
	return Secrets{Everywhere: LongestFirst(s.Everywhere), InErrors: LongestFirst(slices.Concat(s.InErrors, s.Everywhere))}
}

// LongestFirst returns a sorted copy of texts, without repeats.
func LongestFirst(texts []string) []string {
	return slices.Compact(slices.SortedFunc(slices.Values(texts), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }))
}

// Scrub returns an error's text without the secrets.
func (s Secrets) Scrub(text string) string {
	for _, secret := range s.InErrors {
		text = strings.ReplaceAll(text, secret, "[redacted]")
	}
	return text
}

// With returns the secrets of both. It changes neither.
func (s Secrets) With(other Secrets) Secrets {
	both := Secrets{Everywhere: slices.Concat(s.Everywhere, other.Everywhere), InErrors: slices.Concat(s.InErrors, other.InErrors)}
	return both.finished()
}

// WithBearer returns s and a bearer token. It does not change s.
func (s Secrets) WithBearer(token string) Secrets {
	var more Secrets
	more.possible(minHeader, "Bearer "+token)
	more.certain(minHeader, token)
	return s.With(more)
}
