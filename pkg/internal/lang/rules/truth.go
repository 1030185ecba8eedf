package rules

// Truth is the result of a condition. Its zero value refuses a call wherever it stands.
type Truth int

// The results.
const (
	// Unclear is the result for an argument that cannot be judged.
	Unclear Truth = iota
	False
	True
	// Unknown is the result for an argument that a record did not keep.
	Unknown
)

func (t Truth) not() Truth {
	switch t {
	case True:
		return False
	case False:
		return True
	default:
		return t
	}
}

// outranks reports whether t replaces held as the result of an "and", whose
// decisive value is False, or of an "or", whose decisive value is True. A value
// that was not kept might have been decisive, so it outranks an unclear one.
func (t Truth) outranks(held, decisive Truth) bool {
	if held == decisive {
		return false
	}
	return t == decisive || t == Unknown && held != Unknown || t == Unclear && held == decisive.not()
}

// outcome is a Truth with, if it is Unclear, what was wanted.
type outcome struct {
	truth Truth
	want  string
}

func truthOf(b bool) outcome {
	if b {
		return outcome{truth: True}
	}
	return outcome{truth: False}
}

func unclear(want string) outcome { return outcome{Unclear, want} }

func (o outcome) or(other outcome) outcome {
	if other.truth.outranks(o.truth, True) {
		return other
	}
	return o
}

// agreed is the result that two readings of one argument share, if they do.
func agreed(a, b outcome, want string) outcome {
	if a.truth == b.truth || a.truth == Unclear {
		return a
	}
	return unclear(want)
}

// Judgment is the result of some conditions.
type Judgment struct {
	Truth Truth
	// Condition is the one that settled it, if one did.
	Condition *Condition
	// Problem tells the agent, for Unclear, which argument is at fault and what was wanted.
	Problem string
}

// about makes a Judgment of an outcome. subject starts the sentence of its Problem.
func (o outcome) about(subject string) Judgment {
	if o.truth != Unclear {
		return Judgment{Truth: o.truth}
	}
	return Judgment{Problem: subject + " cannot be judged: " + o.want + "."}
}

// at is about for a path.
func (o outcome) at(p Path) Judgment {
	if o.truth != Unclear {
		return Judgment{Truth: o.truth}
	}
	return o.about(p.subject())
}
