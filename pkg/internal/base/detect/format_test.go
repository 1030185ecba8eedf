package detect_test

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

func TestEveryShapeIsFoundWholeAsItsKind(t *testing.T) {
	r := seeded()
	for _, format := range detect.Formats() {
		for _, shape := range format.Shapes {
			for _, p := range shape {
				if p.Literal == "" && (p.Alphabet == "" || p.Min < 1 || p.Max < p.Min) {
					t.Fatalf("%s has a part that is miswritten: %+v", format.Kind, p)
				}
			}
			for i := range 20 {
				value, label := madeup.OfShape(r, shape), ""
				if len(format.Names) > 0 {
					label = format.Names[i%len(format.Names)]
				}
				want := detect.Find{End: len(value), Detector: detect.Secret, Kind: format.Kind}
				if got := finds(only(detect.Secret), value, label); len(got) != 1 || got[0] != want {
					t.Fatalf("%s: found %+v in %s", format.Kind, got, value)
				}
				check(t, detect.Secret, label+"=⟦"+value+"⟧\n", `{"`+label+`": "⟦`+value+`⟧"}`)
			}
		}
	}
}

var update = flag.Bool("update", false, "rewrite the manual's table of credentials")

func TestTheManualListsEveryFormat(t *testing.T) {
	const (
		page    = "../../../../docs/reference/detectors.md"
		heading = "| Kind | Known by | Source |\n|---|---|---|\n"
	)
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	before, _, _ := strings.Cut(string(text), heading)
	want := before + heading
	for _, f := range detect.Formats() {
		want += fmt.Sprintf("| %s | %s | [%s](%s) |\n", f.Kind, knownBy(f), sourceName(f.Source), f.Source)
	}
	if *update {
		text = []byte(want)
		if err := os.WriteFile(page, text, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if string(text) != want {
		t.Error("the table at the end of the page differs from formats.txt: run this test with -update")
	}
}

// knownBy lists a format's names, or each shape up to its first literal that is more than a separator.
func knownBy(f detect.Format) string {
	if len(f.Names) > 0 {
		return "behind `" + strings.Join(f.Names, "`, `") + "`"
	}
	var marks []string
	for _, shape := range f.Shapes {
		i := slices.IndexFunc(shape, func(p detect.Part) bool { return len(p.Literal) > 2 })
		mark := shape[i].Literal
		if i > 0 {
			mark = "…" + mark
		}
		if !slices.Contains(marks, mark) {
			marks = append(marks, mark)
		}
	}
	return "`" + strings.Join(marks, "`, `") + "`"
}

// sourceName returns the name of a repository on GitHub, a host, or a page.
func sourceName(source string) string {
	switch parts := strings.Split(source, "/"); {
	case len(parts) == 1:
		return source
	case parts[2] == "github.com":
		return parts[4]
	default:
		return parts[2]
	}
}
