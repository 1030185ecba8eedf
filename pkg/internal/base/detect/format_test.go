package detect_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/detecttest"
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
				value, label := detecttest.OfShape(r, shape), ""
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
