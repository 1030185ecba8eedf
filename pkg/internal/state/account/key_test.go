package account

import (
	"testing"
	"time"
)

func TestRotationsLeaveEachKeyItsOverlap(t *testing.T) {
	const m = time.Minute
	for name, c := range map[string]struct {
		// overlaps are those of rotations a minute apart, the first at noon.
		overlaps []time.Duration
		// ends says for each replaced key how long after noon it stops; 0 for at once.
		ends []time.Duration
	}{
		"retries":                    {[]time.Duration{60 * m, 60 * m, 60 * m}, []time.Duration{60 * m, 61 * m, 62 * m}},
		"a longer overlap":           {[]time.Duration{10 * m, 60 * m}, []time.Duration{10 * m, 61 * m}},
		"a shorter overlap":          {[]time.Duration{60 * m, 60 * m, 5 * m}, []time.Duration{7 * m, 7 * m, 7 * m}},
		"an emergency":               {[]time.Duration{60 * m, 60 * m, 0}, []time.Duration{0, 0, 0}},
		"an overlap after emergency": {[]time.Duration{60 * m, 0, 60 * m}, []time.Duration{0, 0, 62 * m}},
	} {
		var g Grant
		keys := []string{g.NewKey("t")}
		for i, overlap := range c.overlaps {
			keys = append(keys, g.Rotate("t", noon().Add(time.Duration(i)*m), overlap))
		}
		for i, after := range c.ends {
			end := noon().Add(after)
			if before, at := g.Accepts(keys[i], end.Add(-time.Millisecond)), g.Accepts(keys[i], end); before != (after > 0) || at {
				t.Errorf("%s: key %d works just before %s: %t, and then: %t", name, i, end, before, at)
			}
		}
		if !g.Accepts(keys[len(keys)-1], noon().AddDate(1, 0, 0)) {
			t.Errorf("%s: the newest key ends", name)
		}
	}
}

func TestManyRetriesKeepTheKeyInUseAndTheGrantSmall(t *testing.T) {
	var g Grant
	inUse := g.NewKey("t")
	for range 100 {
		g.Rotate("t", noon(), time.Hour)
	}
	if !g.Accepts(inUse, noon()) || len(g.OlderKeys) != maxOlderKeys {
		t.Errorf("the key in use works: %t, among %d older keys", g.Accepts(inUse, noon()), len(g.OlderKeys))
	}
	g.Rotate("t", noon().Add(time.Hour), time.Hour)
	if len(g.OlderKeys) != 0 {
		t.Errorf("%d keys were kept past their end", len(g.OlderKeys))
	}
}
