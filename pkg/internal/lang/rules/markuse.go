package rules

import (
	"slices"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// MarkUse is all that a document does with one mark.
type MarkUse struct {
	// MarkRef is the first place that names it.
	MarkRef
	// Values is the number of paths in its per.
	Values      int
	Sets, Reads bool
	// Forbids is set if having the mark can stop a call, and Permits if lacking it can, by
	// itself or by way of another mark whose conditions read it.
	Forbids, Permits        bool
	Clears, ClearsOnFailure bool
	// For is the longest time that it is set for.
	For time.Duration
	// SetsLoosely is set if some entry of mark is not Firm, and SetsUnasked if one has no after.
	SetsLoosely, SetsUnasked bool
}

func (d *Document) markUse(name string) *MarkUse {
	if i := slices.IndexFunc(d.Marks, func(use *MarkUse) bool { return use.Name == name }); i >= 0 {
		return d.Marks[i]
	}
	return nil
}

// checkMarks collects the uses of each mark, and refuses those that could never meet.
func (r *reader) checkMarks() {
	all := r.doc.everyRule()
	for _, rule := range all {
		for _, m := range rule.Marks {
			r.use(&m.MarkRef, true).Sets = true
		}
	}
	var links []markLink
	for _, rule := range all {
		links = r.noteReads(rule, links)
	}
	passOn(links)
	for _, rule := range all {
		for _, u := range rule.Unmarks {
			use := r.use(&u.MarkRef, false)
			use.Clears, use.ClearsOnFailure = true, use.ClearsOnFailure || !u.AfterSuccess
			if use.Forbids && !u.AfterSuccess {
				r.Errorf(u.Pos, `the mark %s forbids calls, so a call that fails must not clear it; write {"name": %[1]s%s, "after": "success"}`, tree.Quote(u.Name), u.scopeMember())
			}
		}
		for _, m := range rule.Marks {
			if use := r.doc.markUse(m.Name); use != nil {
				use.finish(m)
			}
		}
	}
}

// scopeMember is the scope as it is written after a name, or nothing for the default.
func (ref *MarkRef) scopeMember() string {
	if ref.Scope == "grant" {
		return ""
	}
	return `, "scope": "` + ref.Scope + `"`
}

// finish decides whether m is Firm, once all that reads its mark is known.
func (use *MarkUse) finish(m *Mark) {
	m.Firm = !m.AfterSuccess
	if use.Forbids != use.Permits {
		m.Firm = use.Forbids
	}
	use.For, use.SetsLoosely, use.SetsUnasked = max(use.For, m.For), use.SetsLoosely || !m.Firm, use.SetsUnasked || !m.stated
}

// markLink says that one mark is set only while another is, or if negated is not.
type markLink struct {
	read, set *MarkUse
	negated   bool
}

// noteReads notes the marks that a rule's conditions read, and appends the links among them.
func (r *reader) noteReads(rule *Rule, links []markLink) []markLink {
	read := func(c *Condition) *MarkUse {
		use := r.use(c.mark, true)
		use.Reads, rule.marksRead = true, append(rule.marksRead, c.mark)
		return use
	}
	for _, c := range leaves(rule.deciding()) {
		if c.mark != nil {
			forbids := c.negated == c.demanded
			read(c).gain(forbids, !forbids)
		}
	}
	for _, m := range rule.Marks {
		for _, c := range leaves(m.Conditions) {
			if c.mark == nil {
				continue
			}
			link := markLink{read(c), r.doc.markUse(m.Name), c.negated}
			if link.set != nil && link.set != link.read {
				links = append(links, link)
			}
		}
	}
	return links
}

// gain reports whether it adds anything.
func (use *MarkUse) gain(forbids, permits bool) bool {
	gained := forbids && !use.Forbids || permits && !use.Permits
	use.Forbids, use.Permits = use.Forbids || forbids, use.Permits || permits
	return gained
}

// passOn makes a mark forbid if it leads to one that does, and so on. A chain has at most
// two steps for each of MaxMarks, which bounds the rounds.
func passOn(links []markLink) {
	for again := true; again; {
		again = false
		for _, link := range links {
			forbids, permits := link.set.Forbids, link.set.Permits
			if link.negated {
				forbids, permits = permits, forbids
			}
			again = link.read.gain(forbids, permits) || again
		}
	}
}

// use returns the entry of ref's mark, after checking ref against it.
func (r *reader) use(ref *MarkRef, hasPer bool) *MarkUse {
	use, name := r.doc.markUse(ref.Name), tree.Quote(ref.Name)
	switch {
	case ref.Name == "" || r.halted():
		return new(MarkUse)
	case use == nil && len(r.doc.Marks) == MaxMarks:
		r.Errorf(ref.Pos, "with %s the policy has more than %d marks", name, MaxMarks)
		return new(MarkUse)
	case use == nil:
		use = &MarkUse{MarkRef: *ref, Values: len(ref.Per)}
		r.doc.Marks = append(r.doc.Marks, use)
	case use.Scope != ref.Scope:
		r.Errorf(ref.Pos, `the mark %s has the scope %q here and %q on line %d, so the two would never meet; give both one "scope"`, name, ref.Scope, use.Scope, use.Line)
	case hasPer && use.Values != len(ref.Per):
		r.Errorf(ref.Pos, `the mark %s has %d paths in "per" here and %d on line %d, so the two would never meet; give both as many`, name, len(ref.Per), use.Values, use.Line)
	}
	return use
}

// lintMarks finds marks that do less than they seem to.
func (d *Document) lintMarks(notes *tree.Reader) {
	var set []string
	for _, use := range d.Marks {
		if use.Sets {
			set = append(set, use.Name)
		}
	}
	for _, use := range d.Marks {
		name, done := tree.Quote(use.Name), "cleared"
		if use.Reads {
			done = "read"
		}
		if !use.Sets {
			notes.Warnf(use.Pos, "the mark %s is %s and never set, unless by another policy that the same caller meets%s", name, done, tree.Suggest(use.Name, set))
		}
		if use.Scope == "session" {
			notes.Warnf(use.Pos, `an agent can open a new session, and so shed the mark %s; the scope "grant" holds across sessions`, name)
		}
	}
	for _, rule := range d.everyRule() {
		for _, m := range rule.Marks {
			for _, p := range m.Per {
				if p.readsEnvelope() {
					notes.Warnf(m.Pos, `%s marks nothing unless the tool's own JSON has that key; "result" already stands for structuredContent, or for the JSON in the text`, p.Text)
				}
			}
			switch use, name := d.markUse(m.Name), tree.Quote(m.Name); {
			case use.Forbids && !use.Permits && m.AfterSuccess && !m.readsResult():
				notes.Warnf(m.Pos, `the mark %s forbids calls, yet a call that fails does not set it, though its error or progress may hold the same data; leave "after" out`, name)
			case use.Permits && !m.stated:
				notes.Warnf(m.Pos, `the mark %s permits calls, and is set even by a call that fails; add "after": "success", or "call" if that is meant`, name)
			}
		}
	}
}
