// Package detect finds secrets, personal data and hidden characters in plain text.
//
// It goes by published shapes and check digits, and never by randomness, so the same text
// always gives the same finds. Its work is linear in the text, whatever that holds. It knows
// nothing of JSON: its caller undoes escapes.
package detect

import "slices"

// Detector is one kind of thing to look for.
type Detector uint8

// The detectors.
const (
	Secret Detector = iota
	PrivateKey
	Card
	IBAN
	USSSN
	Email
	Phone
	HiddenText
)

// Names returns the detectors' names, in their order.
func Names() []string {
	return []string{"secret", "private_key", "card", "iban", "us_ssn", "email", "phone", "hidden_text"}
}

// Named returns the detector that has this name in a policy.
func Named(name string) (Detector, bool) {
	i := slices.Index(Names(), name)
	return Detector(i), i >= 0 //nolint:gosec // There are eight.
}

func (d Detector) String() string { return Names()[d] }

// Set is some of the detectors. The zero value is none.
type Set uint8

// All is every detector.
const All Set = 1<<(HiddenText+1) - 1

// With returns the set with one more.
func (s Set) With(d Detector) Set { return s | 1<<d }

// Has reports whether d is in the set.
func (s Set) Has(d Detector) bool { return s&(1<<d) != 0 }

// Find is the stretch text[Start:End], which is never empty and splits no character.
type Find struct {
	Start, End int
	Detector   Detector
	// Kind says for a person which of a detector's formats it is, such as "AWS access key".
	// It is empty where there is only one, and never quotes the text.
	Kind string
}

// Scan passes yield each find in text, until yield returns false. label is what stands before text, such
// as its key or the JSON that leads up to it. It is not searched, but its end is read for names just as
// text is: a few formats count only behind their name, and some numbers pass behind theirs.
// Finds come in no set order, and those of different detectors may overlap.
func (s Set) Scan(text, label []byte, yield func(Find) bool) {
	if s == 0 {
		return
	}
	var sc scan // A literal would be built elsewhere and copied, which takes longer than scanning a short text.
	sc.tables, sc.set, sc.yield = loadTables(), s, yield
	sc.text, sc.label = text, last(label, 2*Reach)
	if s.Has(Secret) {
		sc.followAnchors()
	}
	sc.followCues()
}
