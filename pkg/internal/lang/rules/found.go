package rules

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/inspect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

// A message names so many finds, each by a path of so many steps and bytes.
const (
	mostPlaces     = 5
	mostPlaceSteps = 6
	longestPlace   = 80
)

const (
	// ConcealWork bounds the searching of one request's names, which waits for no turn.
	ConcealWork = 10 * work.Stride
	// Concealed stands for a name that could not be searched.
	Concealed = "[redacted]"
)

// DescribeFind says in words what the detector or pattern of this name finds.
func DescribeFind(name string) string {
	if d, ok := detect.Named(name); ok {
		return map[detect.Detector]string{
			detect.Secret: "a secret", detect.PrivateKey: "a private key", detect.Card: "a card number", detect.IBAN: "an IBAN",
			detect.USSSN: "a US Social Security number", detect.Email: "an e-mail address", detect.Phone: "a phone number", detect.HiddenText: "hidden text",
		}[d]
	}
	return "a match of the pattern " + strconv.Quote(name)
}

func describeList(list inspect.List) string {
	var words []string
	for _, name := range list.Names() {
		words = append(words, DescribeFind(name))
	}
	return strings.Join(words, " or ")
}

// distinctFinds returns each find once, in the order in which they stand.
func (a *Args) distinctFinds() []*placedFind {
	if a.searched == nil {
		return nil
	}
	slices.SortFunc(a.searched.finds, func(x, y *placedFind) int {
		return cmp.Or(cmp.Compare(x.in, y.in), x.Token-y.Token, x.Start-y.Start, strings.Compare(x.Name, y.Name))
	})
	a.searched.finds = slices.CompactFunc(a.searched.finds, func(x, y *placedFind) bool { return *x == *y })
	return a.searched.finds
}

// Found counts what the conditions have found so far.
func (a *Args) Found() map[string]int {
	finds := a.distinctFinds()
	if len(finds) == 0 {
		return nil
	}
	found := map[string]int{}
	for _, f := range finds {
		found[f.Name]++
	}
	return found
}

// DescribeFinds says in a sentence what has been found, and where. The keys on the way
// there are shown without what sought finds in them.
func (a *Args) DescribeFinds(sought inspect.List) string {
	var places []string
	finds, told := a.distinctFinds(), 0
	for ; told < len(finds) && len(places) < mostPlaces; told++ {
		f := finds[told]
		alike := func(other *placedFind) bool {
			return other.in == f.in && other.Token == f.Token && other.Name == f.Name && other.Kind == f.Kind
		}
		if told > 0 && alike(finds[told-1]) {
			continue
		}
		what := DescribeFind(f.Name)
		if f.Kind != "" {
			what += " (" + f.Kind + ")"
		}
		places = append(places, what+" in "+a.placeOf(f, sought))
	}
	if told < len(finds) {
		places = append(places, "and "+strconv.Itoa(len(finds)-told)+" more")
	}
	return "Found " + strings.Join(places, ", ") + "."
}

func (a *Args) placeOf(f *placedFind, sought inspect.List) string {
	switch f.in {
	case inURI:
		return "the URI"
	case inAnswers:
		return "an answer to the server's question"
	}
	path, v := "args", &a.root
	for range mostPlaceSteps {
		if kind := v.kind(); kind != tree.Object && kind != tree.Array || !a.Spend(len(v.raw), priceSplit) {
			return plain.Cut(plain.Line(path), longestPlace)
		}
		index, key, raw := v.childAt(a, f.Token)
		if key != nil && a.offsetOf(key) == f.Token {
			return "a key of " + plain.Cut(plain.Line(path), longestPlace)
		}
		if v = (&value{raw: raw}); key == nil {
			path += step{index: index}.String()
		} else {
			path += step{key: Conceal(sought, &a.Meter, string(unquote(key)))[0], index: byKey}.String()
		}
	}
	return plain.Cut(plain.Line(path), longestPlace)
}

// childAt returns the member or element that has the byte at this offset in the arguments.
func (v *value) childAt(a *Args, offset int) (index int, key, raw []byte) {
	for rest := skipFiller(v.raw[1:]); ; index++ {
		if key, raw, rest = v.next(rest); a.offsetOf(rest) > offset {
			return index, key, raw
		}
	}
}

// Conceal returns names, such as a URI or keys, with what is sought redacted in each. One that hides
// a find behind percent signs is returned decoded.
func Conceal(sought inspect.List, meter *work.Meter, names ...string) []string {
	search, concealed := inspect.Search{List: sought, Meter: meter}, make([]string, len(names))
	for i, name := range names {
		concealed[i] = search.Text(name)
		if strings.Contains(name, "%") && meter.Spend(len(name), priceURL) {
			decoded, _ := percentDecoded(concealed[i])
			if again := search.Text(decoded); again != decoded {
				concealed[i] = again
			}
		}
		if meter.Stopped() {
			concealed[i] = Concealed
		}
	}
	return concealed
}
