package audit

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

// PersonCut reports whether Person only stands for an address that the record had no room for.
func (r Record) PersonCut() bool { return r.Cut && strings.Contains(r.Person, plain.Mark) }

// PersonKey is the same in all of one person's records, cut or not, and empty without a person.
func (r Record) PersonKey() string {
	if len(r.Person) <= shortPersonSize {
		return r.Person
	}
	return shortPerson(r.Person)
}
