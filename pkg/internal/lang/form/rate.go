package form

import (
	"errors"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Rate returns the rate_limit of all_tools, such as "60/minute", or "" if there is none.
func (f *Form) Rate() string {
	if rate := f.root.Get("all_tools").Get("rate_limit"); rate != nil {
		return word(rate, "max") + "/" + word(rate, "window")
	}
	return ""
}

// SetRate returns the policy with another Rate. The rest of all_tools stays.
func (f *Form) SetRate(typed string) (*Form, error) {
	return f.change(func(root *tree.Node) {
		all := ownObject(root, "all_tools")
		if typed == "" {
			all.Remove("rate_limit")
		} else {
			setRate(all, strings.ReplaceAll(typed, " ", ""))
		}
		removeIfEmpty(root, "all_tools")
	})
}

// setRate leaves a rate sliding if it was.
func setRate(all *tree.Node, typed string) {
	most, window, parted := strings.Cut(typed, "/")
	if rate := all.Get("rate_limit"); rate != nil && parted {
		set(rate, "max", number(most))
		set(rate, "window", number(window))
	} else {
		set(all, "rate_limit", text(typed))
	}
}

// RateSlides reports whether the Rate holds for every stretch of its window's length.
func (f *Form) RateSlides() bool {
	return word(f.root.Get("all_tools").Get("rate_limit"), "sliding") == "true"
}

// SetRateSlides returns the policy with a Rate that slides, or does not.
func (f *Form) SetRateSlides(on bool) (*Form, error) {
	if on && f.Rate() == "" {
		return nil, errors.New("give the rate that is to slide, such as 60/minute")
	}
	return f.change(func(root *tree.Node) { setSwitch(root.Get("all_tools").Get("rate_limit"), "sliding", on) })
}
