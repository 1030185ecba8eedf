package risk

import (
	"fmt"
	"slices"
)

// A grade is 20 points wide. The worst tool chooses the grade; the share of
// tools that do more than read only places the server within it.
const (
	gradeWidth      = 20
	sharePoints     = 15
	plainHTTPPoints = 10
	poisonPoints    = 4 * gradeWidth
)

func grade(score int) string { return string("ABCDF"[min(score/gradeWidth, 4)]) }

func factors(r Report) []Factor {
	worst := Low
	for _, t := range r.Tools {
		if AtLeast(t.Severity, worst) {
			worst = t.Severity
		}
	}
	factors := []Factor{}
	add := func(applies bool, points int, reason string) {
		if applies && points > 0 {
			factors = append(factors, Factor{Points: points, Reason: reason})
		}
	}
	acting, verified := len(r.Tools)-r.Counts[Read], r.Identity.Verified
	add(true, level(worst)*gradeWidth, fmt.Sprintf("the worst tool is of %s severity", worst))
	add(true, sharePoints*acting/max(len(r.Tools), 1), fmt.Sprintf("%d of %d tools may do more than read", acting, len(r.Tools)))
	add(r.Auth == AuthOpen && worst != Low, gradeWidth, "tools that change something are listed without credentials")
	add(verified.Host != "" && !verified.Loopback && verified.Certificate == nil, plainHTTPPoints, "no certificate proves the host")
	add(Poisoned(r), poisonPoints, "its text instructs the model or hides something")
	return factors
}

// Poisoned reports whether any of a server's text instructs the model or hides
// something.
func Poisoned(r Report) bool {
	return slices.ContainsFunc(r.Flags, marksPoisoning) ||
		slices.ContainsFunc(r.Tools, func(t Record) bool { return slices.ContainsFunc(t.Flags, marksPoisoning) })
}
