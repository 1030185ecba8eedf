//go:build unix

package faults

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

const (
	totalLimit = 30
	pageSize   = 4096
)

// A harm changes a file's content at an offset, or with nil removes the file.
type harm struct {
	name string
	do   func(content []byte, at int) []byte
}

func harms() []harm {
	return []harm{
		{"flip", func(b []byte, at int) []byte { b[at] ^= 1 << (at % 8); return b }},
		{"zero", func(b []byte, at int) []byte { clear(b[at:min(at+pageSize, len(b))]); return b }},
		{"cut", func(b []byte, at int) []byte { return b[:at] }},
		{"remove", func([]byte, int) []byte { return nil }},
	}
}

// wreck is a deployment that was killed with its limit used up and a key revoked.
type wreck struct {
	*harness.Deployment
	bank           *bank
	agent, revoked harness.Grant
	// folder is a copy of its data folder.
	folder string
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newWreck(t *testing.T) *wreck {
	t.Helper()
	w := &wreck{Deployment: harness.Serve(t), bank: newBank(t), folder: filepath.Join(t.TempDir(), "data")}
	w.revoked = w.Guard("bank", w.bank.url, fmt.Sprintf(`{"version":"1","default":"deny","tools":{"note":{"rate_limit":"%d/total"}}}`, totalLimit))
	w.Must("grant", "revoke", w.revoked.ID)
	// The journal is folded every second, so a kill may find little of it.
	for try := 0; ; try++ {
		w.agent = w.Grant("bank", fmt.Sprint("agent", try))
		if n := w.through(w.agent); n != totalLimit || try == 50 {
			t.Fatalf("in try %d, %d calls arrived", try, n)
		}
		w.Kill()
		journals, _ := filepath.Glob(filepath.Join(w.Data, "tollgate.db-calls-*"))
		if len(journals) == 1 {
			if content, _ := os.ReadFile(journals[0]); len(content) > 2*pageSize {
				break
			}
		}
		w.Restart()
	}
	must(t, os.CopyFS(w.folder, os.DirFS(w.Data)))
	return w
}

// through returns how many calls arrive when an agent tries as many as the limit.
func (w *wreck) through(agent harness.Grant) int {
	before := len(w.bank.arrivals())
	for range totalLimit {
		agent.Call("note", `{"conduct":"answers"}`)
	}
	return len(w.bank.arrivals()) - before
}

// damage puts the folder back as the kill left it, and harms the files that match.
func (w *wreck) damage(t *testing.T, pattern string, h harm, random *rand.Rand) {
	t.Helper()
	w.Kill()
	must(t, os.RemoveAll(w.Data))
	must(t, os.CopyFS(w.Data, os.DirFS(w.folder)))
	files, _ := filepath.Glob(filepath.Join(w.Data, pattern))
	if len(files) == 0 {
		t.Fatalf("there is no %s", pattern)
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		must(t, err)
		at := random.IntN(len(content))
		// The database has no checksums, so it is harmed where a page starts, and not within a value.
		if pattern == "tollgate.db" {
			at -= at % pageSize
		}
		t.Logf("%s %s at %d of %d", h.name, filepath.Base(file), at, len(content))
		if content = h.do(content, at); content == nil {
			must(t, os.Remove(file))
		} else {
			must(t, os.WriteFile(file, content, 0o600))
		}
	}
}

// start returns what serve has printed, and whether it is running.
func (w *wreck) start(t *testing.T) (log string, running bool) {
	t.Helper()
	if err := os.Remove(filepath.Join(w.Data, "serve.json")); !errors.Is(err, fs.ErrNotExist) {
		must(t, err)
	}
	p := w.With("TOLLGATE_EGRESS_ALLOW=127.0.0.0/8").Start("serve", "--data", w.Data, "--listen", "127.0.0.1:0")
	harness.Eventually(t, "serve to start or end", func() bool { return p.Exited() || strings.Contains(p.Output.String(), "is listening") })
	running = !p.Exited()
	p.Kill()
	if running {
		w.Restart()
	}
	return p.Output.String(), running
}

// repaired is what `repair` says.
type repaired struct {
	Damage []struct {
		File             string
		Bytes, Documents int
		CallsLost        bool
	}
	CountsMayBeLow, Rewound bool
	Kept                    string
}

// judge holds that the limit, the revocation and the records are as they were, but
// for what was told.
func (w *wreck) judge(t *testing.T) {
	t.Helper()
	cli := w.In(t)
	var report repaired
	log, running := w.start(t)
	if !running {
		cli.Fails(1, "failed   data folder", "doctor", "--data", w.Data)
		if strings.Contains(log, "cannot mend") {
			cli.Fails(1, "tollgate.db is", "repair", "--data", w.Data, "--dry-run")
			return
		}
		report = harness.JSON[repaired](cli, "repair", "--data", w.Data)
		if kept, _ := os.ReadDir(report.Kept); len(kept) == 0 || !strings.Contains(log, report.Damage[0].File) {
			t.Fatalf("the repair says %+v and kept %v, after %s", report, kept, log)
		}
		w.Restart()
	}
	lost := totalLimit - len(harness.Lines[client.Record](cli, "logs", "--limit", "0", "--grant", w.agent.ID))
	extra, revoked := w.through(w.agent), w.through(w.revoked)
	t.Logf("%d records lost, %d calls beyond the limit, %d with the revoked key; repair: %+v", lost, extra, revoked, report)
	allowed := 0
	if strings.Contains(log, "torn") {
		allowed = 1
	}
	// A database that went back may have lost the revocation, or the records' very tenant.
	if !report.CountsMayBeLow && (extra > allowed || lost > allowed && !report.Rewound) || revoked > 0 && !report.Rewound {
		t.Errorf("that was not told:\n%s", log)
	}
	// An admission takes more than 300 bytes of the journal.
	if len(report.Damage) == 1 && !report.Rewound && max(lost, extra) > report.Damage[0].Bytes/300 {
		t.Error("the repair has understated the loss")
	}
}

// judgePolicy holds that a damaged policy lets nothing through, and is told.
func (w *wreck) judgePolicy(t *testing.T) {
	t.Helper()
	if n := w.through(w.In(t).Grant("bank", "fresh")); n > 0 {
		t.Errorf("%d calls arrived", n)
	}
	if result := w.Run("doctor"); !regexp.MustCompile(`(?m)^failed +polic`).MatchString(result.Stdout) {
		t.Errorf("doctor says %+v", result)
	}
}

func TestServeWithDamagedFiles(t *testing.T) {
	t.Parallel()
	t.Logf("seed %d", *seed)
	w, random := newWreck(t), rand.New(rand.NewPCG(*seed, 0))
	patterns := []string{"tollgate.db-calls-*", "tollgate.db-mark", "tollgate.db-wal", "tollgate.db", "blobs/*/policies/*"}
	for _, pattern := range slices.Repeat(patterns, rounds()/3) {
		for _, h := range harms() {
			t.Run(h.name+" "+strings.ReplaceAll(pattern, "/", " "), func(t *testing.T) {
				w.damage(t, pattern, h, random)
				w.judge(t)
				if strings.HasPrefix(pattern, "blobs") {
					w.judgePolicy(t)
				}
			})
		}
	}
}
