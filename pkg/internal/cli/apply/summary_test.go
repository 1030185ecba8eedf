package apply

import (
	"slices"
	"testing"
)

func TestALongPlanShowsAllThatItSwitchesOn(t *testing.T) {
	var p planner
	for range 30 {
		p.add(Step{Action: "update", Kind: "grant", Server: "notes", Name: "bot", Detail: "never expires"})
	}
	for _, label := range []string{"a", "b", "c", "d", "leaked"} {
		p.addToggle(false, Step{Action: "update", Kind: "grant", Server: "notes", Name: label})
	}
	steps := p.Steps(Consent{})
	if lines, cut := Lines(steps, false); !cut || !slices.Contains(lines, "update grant notes/leaked (disabled: false)") {
		t.Errorf("the plan reads %q", lines)
	}
	if got := Totals(steps); got != "update 30 grants, enable 5 grants" {
		t.Errorf("the totals are %q", got)
	}
}
