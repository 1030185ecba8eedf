package form

import "slices"

// Operator is a test that a form offers.
type Operator struct {
	// Name is the condition's op, or its key. If the test takes its value from the caller, a space and that path follow.
	Name, Phrase string
	operand      operand
	// judges is the one type that it can judge, if there is only one, and forText is its twin if that is lists.
	judges, forText string
	// either marks one that takes both types, with two meanings. It is offered only where the text has it.
	either bool
}

type operand int

const (
	anyValue operand = iota
	anyList
	textValue
	nameValue
	textList
	globList
	noValue
)

// TakesValue reports whether the test needs a value to be typed.
func (op Operator) TakesValue() bool { return op.operand != noValue }

func operatorsAbout(subject string) []Operator {
	op := func(name, phrase string, takes operand) Operator {
		return Operator{Name: name, Phrase: phrase, operand: takes}
	}
	switch subject {
	case AboutArgument:
		return slices.Concat([]Operator{
			op("eq", "is", anyValue), op("neq", "is not", anyValue), op("in", "is one of", anyList), op("not_in", "is none of", anyList),
			op("lte", "is at most", anyValue), op("lt", "is less than", anyValue), op("gte", "is at least", anyValue), op("gt", "is more than", anyValue),
		}, typedOperators(), []Operator{
			op("regex", "matches the regex", textValue), op("not_regex", "does not match the regex", textValue),
			op("under", "is under the folders", textList), op("not_under", "is outside the folders", textList),
			op("glob", "matches the globs", globList), op("not_glob", "matches none of the globs", globList),
			op("host_in", "is a URL on the hosts", textList), op("host_not_in", "is a URL off the hosts", textList),
			op(OpDetect, "holds (secrets, card numbers…)", noValue),
			op("eq caller.person", "is the caller's address", noValue), op("neq caller.person", "is not the caller's address", noValue),
			op("eq caller.label", "is the caller's label", noValue), op("neq caller.label", "is not the caller's label", noValue),
			op("in caller.groups", "is a group of the caller", noValue), op("not_in caller.groups", "is no group of the caller", noValue),
		})
	case AboutArguments:
		return []Operator{op(OpDetect, "holds", noValue)}
	case AboutGroups:
		return []Operator{
			op("contains_item", "include", nameValue), op("not_contains_item", "do not include", nameValue),
			{Name: "contains", Phrase: "include", operand: nameValue, either: true},
			{Name: "not_contains", Phrase: "do not include", operand: nameValue, either: true},
		}
	case AboutPerson, AboutLabel:
		return []Operator{
			op("eq", "is", nameValue), op("neq", "is not", nameValue), op("in", "is one of", textList), op("not_in", "is none of", textList),
			op("regex", "matches the regex", textValue), op("not_regex", "does not match the regex", textValue),
		}
	case AboutTime:
		return []Operator{op("during", "is within", noValue), op("not_during", "is outside", noValue)}
	case AboutMark:
		return []Operator{op("marked", "is set", noValue), op("not_marked", "is not set", noValue)}
	}
	return nil
}

// typedOperators are the tests of text and of lists.
func typedOperators() []Operator {
	return []Operator{
		{Name: "contains_text", Phrase: "contains the text", operand: textValue, judges: textType},
		{Name: "not_contains_text", Phrase: "does not contain the text", operand: textValue, judges: textType},
		{Name: "max_chars", Phrase: "has no more characters than", judges: textType},
		{Name: "contains_item", Phrase: "is a list with the item", judges: listType, forText: "contains_text"},
		{Name: "not_contains_item", Phrase: "is a list without the item", judges: listType, forText: "not_contains_text"},
		{Name: "max_items", Phrase: "has no more items than", judges: listType, forText: "max_chars"},
		{Name: "contains", Phrase: "contains (text or item)", either: true},
		{Name: "not_contains", Phrase: "does not contain (text or item)", either: true},
		{Name: "max_len", Phrase: "is no longer than (text or list)", either: true},
	}
}

func (c Clause) operator() (Operator, bool) {
	all := operatorsAbout(c.About)
	if i := slices.IndexFunc(all, func(op Operator) bool { return op.Name == c.Op }); i >= 0 {
		return all[i], true
	}
	return Operator{}, false
}
