package form

import (
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/doc/tree"
)

// Times are the fields of during and not_during. Several days or hours are parted by commas.
type Times struct{ Days, Hours, Zone, From, Until string }

func readTimes(n *tree.Node) (Times, bool) {
	list := func(key string) string {
		return strings.Join(splitList(strings.Join(texts(n.Get(key)), ","), "", ""), ", ")
	}
	t := Times{Days: list("days"), Hours: list("hours"), Zone: word(n, "zone"), From: word(n, "from"), Until: word(n, "until")}
	return t, fitsFields(t.Days, t.Hours, t.Zone, t.From, t.Until) && hasOnlyKeys(n, "days", "hours", "zone", "from", "until")
}

func (t Times) write(n *tree.Node, was Times) {
	writeRanges(n, "days", was.Days, t.Days)
	writeRanges(n, "hours", was.Hours, t.Hours)
	setChangedText(n, "from", was.From, t.From)
	setChangedText(n, "until", was.Until, t.Until)
	setChangedText(n, "zone", was.Zone, t.Zone)
}

// writeRanges writes one range as text, and several as a list.
func writeRanges(n *tree.Node, key, was, now string) {
	if ranges := splitList(now, "", ""); now != was && len(ranges) > 1 {
		setItems(n, key, textItems(ranges))
	} else {
		setChangedText(n, key, was, now)
	}
}
