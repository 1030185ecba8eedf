package detect

import (
	_ "embed"
	"strconv"
	"strings"
)

//go:embed formats.txt
var formatsFile string

// Format is a kind of credential that has a published shape.
type Format struct {
	Kind string
	// Shapes are its spellings. The first that fits is taken.
	Shapes []Shape
	// Source is where the shape is published: a URL, or a page of the reference.
	Source string
	// Names, if it has any, are the endings of the keys behind which alone it counts.
	Names []string
}

// Shape is the parts of a credential, in their order.
type Shape []Part

// Part is either a Literal, or from Min to Max characters of an Alphabet.
type Part struct {
	Literal  string
	Alphabet string
	Min, Max int
}

// Formats returns the credentials that Secret knows by their shape alone or behind a name.
func Formats() []Format {
	var formats []Format
	for line := range strings.Lines(formatsFile) {
		fields := strings.Split(strings.TrimSpace(line), " | ")
		if len(fields) < 3 || line[0] == '#' {
			continue
		}
		f := Format{Kind: fields[0], Source: fields[2]}
		for _, written := range strings.Fields(fields[1]) {
			for _, spelling := range spellings(written) {
				f.Shapes = append(f.Shapes, parseShape(spelling))
			}
		}
		if len(fields) > 3 {
			f.Names = strings.Fields(fields[3])
		}
		formats = append(formats, f)
	}
	return formats
}

// spellings returns a shape once for each way to choose among its (a|b).
func spellings(written string) []string {
	before, rest, found := strings.Cut(written, "(")
	if !found {
		return []string{written}
	}
	choices, after, _ := strings.Cut(rest, ")")
	var all []string
	for choice := range strings.SplitSeq(choices, "|") {
		all = append(all, spellings(before+choice+after)...)
	}
	return all
}

func parseShape(written string) Shape {
	var shape Shape
	for written != "" {
		literal, rest, found := strings.Cut(written, "{")
		if literal != "" {
			shape = append(shape, Part{Literal: literal})
		}
		var run string
		run, written, _ = strings.Cut(rest, "}")
		if found {
			shape = append(shape, parseRun(run))
		}
	}
	return shape
}

// parseRun reads the like of hex:32. A mistake gives a part with no alphabet or length, which a test looks for.
func parseRun(written string) Part {
	name, lengths, _ := strings.Cut(written, ":")
	lengths, open := strings.CutSuffix(lengths, "+")
	least, most, ranged := strings.Cut(lengths, "-")
	p := Part{Alphabet: alphabetNamed(name)}
	p.Min, _ = strconv.Atoi(least)
	switch {
	case open:
		p.Max = unbounded
	case ranged:
		p.Max, _ = strconv.Atoi(most)
	default:
		p.Max = p.Min
	}
	return p
}

func alphabetNamed(name string) string {
	switch name {
	case "digit":
		return digits
	case "hex":
		return hexAlphabet
	case "upper":
		return uppercase + digits
	case "lower":
		return lowercase + digits
	case "alnum":
		return alnum
	case "word":
		return alnum + "_"
	case "base64": // With its padding, which does not count towards the length.
		return base64Alphabet
	case "url":
		return urlAlphabet
	case "padded":
		return urlAlphabet + "="
	case "tilde":
		return urlAlphabet + "~."
	}
	return ""
}
