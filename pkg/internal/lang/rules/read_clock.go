package rules

import (
	"slices"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
)

const everyDay = 1<<7 - 1

// during reads the operand of during or not_during into c.
func (r *reader) during(c *Condition, n *tree.Node) {
	what := `"` + c.Op + `"`
	if !r.Object(n, what, Keys("during")...) {
		return
	}
	p := &period{zone: r.zone(n.Get("zone"))}
	days, hours := r.ranges(n.Get("days"), `"days"`), r.ranges(n.Get("hours"), `"hours"`)
	for _, item := range days {
		p.days |= r.days(item)
	}
	for _, item := range hours {
		p.hours = append(p.hours, r.hours(item))
	}
	if days == nil {
		p.days = everyDay
	}
	if hours == nil {
		p.hours = []stretch{{0, minutesADay}}
	}
	p.from, p.until = r.moment(n.Get("from"), `"from"`, p.zone), r.moment(n.Get("until"), `"until"`, p.zone)
	switch {
	case !slices.ContainsFunc(n.Members, func(m tree.Member) bool { return m.Key != "zone" }) && n.Text == "":
		r.Errorf(n.Pos, `%s needs "days", "hours", "from" or "until"`, what)
	case !p.from.IsZero() && !p.until.IsZero() && !p.from.Before(p.until):
		r.Errorf(n.Get("until").Pos, `"until" must be later than "from"; it is not included, so for one whole day give the next day's date`)
	}
	c.period, c.phrase = p, "the time is within "+p.describe(days, hours)
	if c.negated {
		c.phrase = strings.Replace(c.phrase, "within", "outside", 1)
	}
	r.grow(n.Pos, sizeSet+sizeItem*len(hours)+len(c.phrase))
}

func (p *period) describe(days, hours []*tree.Node) string {
	var words []string
	for _, items := range [][]*tree.Node{days, hours} {
		texts := make([]string, len(items))
		for i, item := range items {
			texts[i] = item.Text
		}
		words = append(words, strings.Join(texts, ", "))
	}
	const layout = "2006-01-02 15:04"
	if !p.from.IsZero() {
		words = append(words, "from "+p.from.In(p.zone).Format(layout))
	}
	if !p.until.IsZero() {
		words = append(words, "until "+p.until.In(p.zone).Format(layout))
	}
	if days == nil && hours == nil {
		words[0] = "the period"
	}
	return tree.Clip(strings.Join(strings.Fields(strings.Join(words, " ")), " ")) + " (" + p.zone.String() + ")"
}

// zone takes only the IANA database's names, which start with a capital. The others that a
// system may have, such as Local, would mean something else on another machine.
func (r *reader) zone(n *tree.Node) *time.Location {
	name := r.Name(n, `"zone"`)
	if name == "" {
		return time.UTC
	}
	if zone := r.zones[name]; zone != nil {
		return zone
	}
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" || name[0] < 'A' || name[0] > 'Z' || strings.Contains(name, "//") || strings.Contains(name, ".") {
		r.Errorf(n.Pos, "there is no time zone %s; use a name of the IANA database, spelt as it is there, such as Europe/Berlin, America/New_York or UTC", tree.Quote(name))
		return time.UTC
	}
	r.zones[name] = zone
	r.grow(n.Pos, sizeZone)
	return zone
}

// ranges reads a list or a text of ranges with commas between them, each as "a-b" or "a".
func (r *reader) ranges(n *tree.Node, what string) (all []*tree.Node) {
	if n == nil {
		return nil
	}
	items := n.Items
	if n.Kind != tree.Array {
		items = []*tree.Node{n}
	} else if len(items) == 0 {
		r.Errorf(n.Pos, "%s is empty; leave it out for all of them", what)
	}
	for item := range r.each(items) {
		if r.Name(item, what) == "" {
			continue
		}
		for part := range strings.SplitSeq(item.Text, ",") {
			if len(all) == maxRanges {
				r.Errorf(n.Pos, "%s takes at most %d entries", what, maxRanges)
				return all
			}
			first, last, isRange := strings.Cut(strings.ReplaceAll(part, "–", "-"), "-")
			text := tree.Keyword(first)
			if isRange {
				text += "-" + tree.Keyword(last)
			}
			all = append(all, item.New(tree.String, text))
		}
	}
	return all
}

const maxRanges = 48

func (r *reader) days(n *tree.Node) (bits uint8) {
	from, to, isRange := strings.Cut(n.Text, "-")
	if !isRange {
		to = from
	}
	first, last := weekday(from), weekday(to)
	if first < 0 || last < 0 {
		r.Errorf(n.Pos, `%s is not a day or a range of days; write them like "mon-fri" or "sat,sun"`, tree.Quote(n.Text))
		return 0
	}
	for day := first; day != last; day = (day + 1) % 7 {
		bits |= 1 << day
	}
	return bits | 1<<last
}

// weekday takes three letters or more of a day's English name, and gives -1 for anything else.
func weekday(text string) time.Weekday {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), text) {
			return day
		}
	}
	return -1
}

func (r *reader) hours(n *tree.Node) stretch {
	from, to, _ := strings.Cut(n.Text, "-")
	s := stretch{minuteOf(from), minuteOf(to)}
	switch {
	case s.start < 0 || s.end < 0 || s.start == minutesADay:
		r.Errorf(n.Pos, `%s is not a range of hours; write it on the 24-hour clock, like "09:00-18:00"`, tree.Quote(n.Text))
	case s.start == s.end:
		r.Errorf(n.Pos, `%s starts and ends at once; for the whole day leave "hours" out`, tree.Quote(n.Text))
	}
	return s
}

// minuteOf gives -1 for what is no time of day.
func minuteOf(text string) int {
	if text == "24:00" {
		return minutesADay
	}
	t, err := time.Parse("15:04", text)
	if err != nil {
		return -1
	}
	return 60*t.Hour() + t.Minute()
}

func (r *reader) moment(n *tree.Node, what string, zone *time.Location) time.Time {
	if n == nil {
		return time.Time{}
	}
	t, ok := timetext.ParseTimeIn(n.Text, zone)
	if !ok || t.Year() < 1970 {
		r.Errorf(n.Pos, `%s must be a date, with or without a time, such as "2026-12-24" or "2026-12-24 18:00", not %s`, what, n.Describe())
		return time.Time{}
	}
	return t
}
