package audit

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
)

func sumOf(found map[string]int) (sum int) {
	for _, n := range found {
		sum += n
	}
	return sum
}

func usualRecord() Record {
	return Record{
		ID: NewIDs().New(time.Now()), Time: time.Now(), Server: "files", ServerID: "0123456789abcdef", Grant: "0123456789abcdef", Label: "agent",
		Method: "tools/call", Tool: "read_file", Args: []string{"path"}, Policy: "default", PolicyVersion: 1, Decision: Allow, Outcome: "ok", Relayed: true,
	}
}

func TestCustomNamesAreGivenUpBeforeDetectors(t *testing.T) {
	record := usualRecord()
	record.Found, record.WithheldBy = map[string]int{}, "/tools/read_file/results/block"
	for _, name := range detect.Names() {
		record.Found[name] = 1
	}
	for i := range 64 {
		record.Found[fmt.Sprintf("pattern-%024d", i)] = 2 + i
	}
	before := maps.Clone(record.Found)
	body := record.Encode()
	got, err := Decode(body)
	if err != nil || len(body) > MaxRecord || !got.Cut || got.Tool != record.Tool || got.WithheldBy != record.WithheldBy {
		t.Fatalf("%d bytes, %v: %s", len(body), err, body)
	}
	for _, name := range append(detect.Names(), fmt.Sprintf("pattern-%024d", 63), OtherFinds) {
		if got.Found[name] == 0 {
			t.Errorf("%s is not in %s", name, body)
		}
	}
	if !maps.Equal(record.Found, before) {
		t.Error("encoding changed the caller's map")
	}
}

func TestAnAgentsLongNamesDoNotPushOutAFind(t *testing.T) {
	record := usualRecord()
	record.Found = map[string]int{"employee": 1, "secret": 2}
	record.Tool, record.Args = strings.Repeat("\x00", 500), strings.Fields(strings.Repeat("argument ", 100))
	if got, err := Decode(record.Encode()); err != nil || !maps.Equal(got.Found, record.Found) {
		t.Errorf("found %v, %v", got.Found, err)
	}
}

func TestEncodingARecordWithoutFindsAllocatesOnlyItsLine(t *testing.T) {
	record := usualRecord()
	if n := testing.AllocsPerRun(100, func() { record.Encode() }); n > 1 {
		t.Errorf("%v allocations", n)
	}
}
