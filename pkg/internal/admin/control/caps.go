package control

import (
	"iter"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

// planCap is a plan's bound on how many of something a tenant has.
type planCap[T any] struct {
	// most is zero for no bound.
	most   int
	what   string
	all    iter.Seq2[T, error]
	counts func(T) bool
}

// create makes one more, within the cap. No document holds the count, so it
// looks again afterwards and undoes its work if a race has passed the cap.
func (c planCap[T]) create(create, undo func() error) error {
	if err := c.check(1); err != nil {
		return err
	}
	if err := create(); err != nil {
		return err
	}
	over := c.check(0)
	if over == nil {
		return nil
	}
	if err := undo(); err != nil {
		return err
	}
	return over
}

func (c planCap[T]) check(adding int) error {
	if c.most == 0 {
		return nil
	}
	count := adding
	for item, err := range c.all {
		if err != nil {
			return err
		}
		if c.counts(item) {
			count++
		}
		if count > c.most {
			return problem.Conflict.Errorf("the tenant's plan allows %d %s; remove one, or ask the operator for another plan", c.most, c.what)
		}
	}
	return nil
}
