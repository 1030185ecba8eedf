package detect_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

func only(d detect.Detector) detect.Set { return detect.Set(0).With(d) }

func seeded() *rand.Rand { return rand.New(rand.NewPCG(7, 7)) }

// finds returns the finds in the order of their starts.
func finds(set detect.Set, text, label string) []detect.Find {
	var all []detect.Find
	set.Scan([]byte(text), []byte(label), func(f detect.Find) bool {
		all = append(all, f)
		return true
	})
	slices.SortStableFunc(all, func(a, b detect.Find) int { return a.Start - b.Start })
	return all
}

// check scans each text, in which ⟦ and ⟧ stand around what must be found. "key⇒" before it gives a label.
func check(t *testing.T, d detect.Detector, texts ...string) {
	t.Helper()
	for _, want := range texts {
		label, marked, labelled := strings.Cut(want, "⇒")
		if !labelled {
			label, marked = "", want
		}
		text := strings.NewReplacer("⟦", "", "⟧", "").Replace(marked)
		got := text
		for _, f := range slices.Backward(finds(only(d), text, label)) {
			got = got[:f.Start] + "⟦" + got[f.Start:f.End] + "⟧" + got[f.End:]
		}
		if got != marked {
			t.Errorf("%s with label %q:\n got %q\nwant %q", d, label, got, marked)
		}
	}
}

func TestEachDetectorFindsItsValueAndNoOtherDoes(t *testing.T) {
	for _, name := range detect.Names() {
		d, _ := detect.Named(name)
		value := madeup.Value(d)
		check(t, d, "⟦"+value+"⟧", "It is ⟦"+value+"⟧.", "«⟦"+value+"⟧»", `{"a":"⟦`+value+`⟧","b":"⟦`+value+`⟧"}`)
		for _, f := range finds(detect.All, value, "") {
			if f.Detector != d && d != detect.PrivateKey {
				t.Errorf("%s finds the value of %s", f.Detector, d)
			}
		}
	}
}

func everyValue() string {
	values := madeup.Secrets(seeded())
	for d := range detect.HiddenText + 1 {
		values = append(values, madeup.Value(d))
	}
	return strings.Join(values, " , ")
}

func TestScanStopsWhenAsked(t *testing.T) {
	text := everyValue()
	for limit := range len(finds(detect.All, text, "")) {
		calls := 0
		detect.All.Scan([]byte(text), nil, func(detect.Find) bool {
			calls++
			return calls <= limit
		})
		if calls != limit+1 {
			t.Fatalf("asked to stop at find %d, it gave %d", limit+1, calls)
		}
	}
}

func FuzzScan(f *testing.F) {
	for value := range strings.SplitSeq(everyValue(), " , ") {
		f.Add(value, "")
	}
	f.Add("a://b:c@d \x1b]8;;x\a \u202e 4111 1111 1111 1111 é@é.éé (+44) 20 7946 0958", "ssn")
	f.Fuzz(func(t *testing.T, text, label string) {
		boundary := map[int]bool{len(text): true}
		for i := range text {
			boundary[i] = true
		}
		all := finds(detect.All, text, label)
		for _, f := range all {
			if f.Start >= f.End || !boundary[f.Start] || !boundary[f.End] {
				t.Fatalf("%+v in %q", f, text)
			}
		}
		for d := range detect.HiddenText + 1 {
			among := slices.DeleteFunc(slices.Clone(all), func(f detect.Find) bool { return f.Detector != d })
			if alone := finds(only(d), text, label); !slices.Equal(alone, among) {
				t.Fatalf("%s finds %v alone and %v among the others in %q", d, alone, among, text)
			}
		}
	})
}
