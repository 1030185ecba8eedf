package cli_test

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve"
)

const serveCopy = "serve --listen 127.0.0.1:0 --data copy"

// crashedCopy returns a shell with no deployment, whose folder "copy" is what a kill
// left of one after two calls, and the name of its journal.
func crashedCopy(t *testing.T) (s *shell, journal string) {
	t.Helper()
	s = newDeployment(t)
	grant := s.guardNotes()
	// The journal is folded every second, so a copy may find it gone or be taken during a fold.
	for range 100 {
		s.expect(step{line: "grant reset $ID", stdout: "bot"})
		for range 2 {
			s.call(grant, "list_sessions", "{}", "result")
		}
		s.check(os.RemoveAll("copy"))
		err := os.CopyFS("copy", os.DirFS("data"))
		journals, _ := filepath.Glob("copy/tollgate.db-calls-*")
		if err == nil && len(journals) == 1 && len(s.read(journals[0])) > 1500 && serve.Check(t.Context(), "copy") == nil {
			delete(s.env, "TOLLGATE_URL")
			return s, journals[0]
		}
	}
	t.Fatal("no copy held a journal")
	return nil, ""
}

func (s *shell) read(name string) []byte {
	s.t.Helper()
	content, err := os.ReadFile(name)
	s.check(err)
	return content
}

func (s *shell) opens(dir string) {
	s.t.Helper()
	server, err := serve.Open(s.t.Context(), serve.Options{
		Data: dir, Listen: "127.0.0.1:0", Getenv: func(string) string { return "" }, Log: slog.New(slog.DiscardHandler),
	})
	s.check(err)
	s.check(server.Close())
}

func TestRepairOfADamagedJournal(t *testing.T) {
	s, journal := crashedCopy(t)
	s.expect(
		step{line: "repair --data copy", stdout: "Found no damage"},
		step{line: "repair --data data", status: 1, stderr: "is using the data folder"},
		step{line: "repair --data nowhere", status: 1, stderr: "not a Tollgate data folder"},
	)
	damaged := s.read(journal)
	clear(damaged[len(damaged)-100:])
	s.write(journal, string(damaged))
	s.env["TOLLGATE_DATA"] = "copy"
	s.expect(
		step{line: serveCopy, status: 1, stderr: filepath.Base(journal) + " is damaged from byte"},
		step{line: "backup out.zip", status: 1, stderr: "Run `tollgate repair --data"},
		step{line: "doctor", status: 1, stdout: filepath.Base(journal) + " is damaged from byte"},
		step{line: "repair --dry-run", stdout: "Nothing was changed"},
		step{line: "repair --dry-run", stdout: "Counts may be too low"},
		step{line: serveCopy, status: 1, stderr: "Run `tollgate repair --data"},
	)
	report := jsonOf[serve.RepairReport](s, "repair")
	if lost := report.Damage[0]; !report.Repaired || report.Raised == 0 || lost.Changes != 1 || time.Since(lost.After) > time.Hour {
		t.Errorf("the repair says %+v", report)
	}
	if !bytes.Equal(damaged, s.read(filepath.Join(report.Kept, filepath.Base(journal)))) {
		t.Error("the damaged file was not kept")
	}
	s.expect(step{line: "doctor", status: 1, stdout: "ok data folder: found no damage", stderr: "no deployment to talk to"})
	s.opens("copy")
}

func TestFolderThatLostAPartIsRefused(t *testing.T) {
	remove := func(names ...string) func(*shell) {
		return func(s *shell) {
			for _, name := range names {
				s.check(os.RemoveAll(filepath.Join("copy", name)))
			}
		}
	}
	for name, c := range map[string]struct {
		damage func(*shell)
		told   string
	}{
		"no database":    {remove("tollgate.db"), "tollgate.db is missing"},
		"only the root":  {remove("tollgate.db", "blobs", "operator-token"), "tollgate.db is missing"},
		"empty database": {func(s *shell) { s.write("copy/tollgate.db", "") }, "tollgate.db is empty"},
		"cut database":   {func(s *shell) { s.check(os.Truncate("copy/tollgate.db", 8192)) }, "tollgate.db is corrupt or cut short"},
		"no root":        {remove("root-secret.json"), "root-secret.json is missing"},
		"only blobs":     {remove("root-secret.json", "tollgate.db"), "root-secret.json is missing"},
		"damaged root":   {func(s *shell) { s.write("copy/root-secret.json", "{") }, "root-secret.json is damaged"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newDeployment(t)
			s.guardNotes()
			s.expect(step{line: "backup good.zip --data data", stdout: "Wrote"}, step{line: "restore good.zip --data copy", stdout: "Restored"})
			c.damage(s)
			s.expect(
				step{line: serveCopy, status: 1, stderr: c.told},
				step{line: serveCopy, status: 1, stderr: "To start anew"},
				step{line: "doctor --data copy", status: 1, stdout: c.told},
				step{line: "backup bad.zip --data copy", status: 1, stderr: c.told},
				step{line: "repair --data copy", status: 1, stderr: "`tollgate repair` cannot mend this"},
				step{line: "restore good.zip --data copy", status: 1, stderr: "--force"},
				step{line: "restore good.zip --data copy --force", stdout: "Restored"},
			)
			s.opens("copy")
		})
	}
}

func TestMissingBlobsAreDamageOnceThereIsAPolicy(t *testing.T) {
	s := newDeployment(t)
	s.expect(step{line: "backup new.zip --data data", stdout: "Wrote"}, step{line: "restore new.zip --data new", stdout: "Restored"})
	s.opens("new")

	s.guardNotes()
	s.expect(step{line: "backup good.zip --data data", stdout: "Wrote"}, step{line: "restore good.zip --data copy", stdout: "Restored"})
	s.check(os.RemoveAll("copy/blobs"))
	s.expect(
		step{line: serveCopy, status: 1, stderr: "blobs is missing"},
		step{line: serveCopy, status: 1, stderr: "blobs is missing"},
		step{line: "doctor --data copy", status: 1, stdout: "blobs is missing"},
		step{line: "backup bad.zip --data copy", status: 1, stderr: "blobs is missing"},
		step{line: "repair --data copy", stdout: "A repair cannot bring back blobs"},
		step{line: "backup repaired.zip --data copy", stdout: "Wrote"},
		step{line: "restore repaired.zip --data again", stdout: "Restored"},
	)
	s.opens("copy")
	s.opens("again")
}

func TestRestoreBesideAnEmptyFolderOfBlobs(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	s.check(os.MkdirAll("copy/blobs", 0o700))
	s.expect(step{line: "backup good.zip --data data", stdout: "Wrote"}, step{line: "restore good.zip --data copy", stdout: "Restored"})
	s.opens("copy")
}

// interrupted is a context that fails each write of a document once a repair has begun.
type interrupted struct {
	context.Context //nolint:containedctx // It is a context.
}

func (interrupted) Err() error {
	if kept, _ := filepath.Glob("copy/damaged-*"); len(kept) > 0 {
		return context.Canceled
	}
	return nil
}

func TestInterruptedRepairStillExpiresApprovals(t *testing.T) {
	s := newDeployment(t)
	s.call(s.guardNotes(), "buy_storage", "{}", "approval")
	s.env["APPROVAL"] = jsonOf[[]client.Approval](s, "approval list --status pending")[0].ID
	s.expect(step{line: "backup good.zip --data data", stdout: "Wrote"})
	archive, err := zip.OpenReader("good.zip")
	s.check(err)
	s.check(errors.Join(os.CopyFS("copy", archive), archive.Close()))
	s.expect(step{line: "approval deny $APPROVAL --reason no", stdout: "will not run"})
	s.write("copy/tollgate.db-mark", string(s.read("data/tollgate.db-mark")))

	if _, err := serve.Repair(interrupted{t.Context()}, "copy", serve.RepairOptions{}); err == nil {
		t.Fatal("the repair was not interrupted")
	}
	if err := serve.Check(t.Context(), "copy"); err == nil {
		t.Fatal("the folder passes for whole")
	}
	s.expect(
		step{line: "backup bad.zip --data copy", status: 1, stderr: "a repair did not finish"},
		step{line: serveCopy, status: 1, stderr: "a repair did not finish"},
		step{line: "repair --data copy", stdout: "Open approvals expire"},
		step{line: "repair --data copy", stdout: "Found no damage"},
	)
	s.serve("copy")
	s.expect(step{line: "approval list", stdout: "expired notes bot buy_storage"})
}

func TestRestoreRefusesADamagedDatabase(t *testing.T) {
	s := newDeployment(t)
	for told, database := range map[string]string{"is empty": "", "is corrupt": "This is no database, though it is long enough to be one."} {
		var packed bytes.Buffer
		archive := zip.NewWriter(&packed)
		s.check(archive.AddFS(fstest.MapFS{"root-secret.json": {Data: s.read("data/root-secret.json")}, "tollgate.db": {Data: []byte(database)}}))
		s.check(archive.Close())
		s.write("bad.zip", packed.String())
		s.expect(step{line: "restore bad.zip --data copy", status: 1, stderr: "nothing was changed: its tollgate.db " + told})
	}
}

func TestFirstStartCanBeInterrupted(t *testing.T) {
	const token = "a token that was put here beforehand"
	for _, left := range [][]string{
		nil,
		{".draft-1"},
		{".first-root-secret.json"},
		{".first-root-secret.json", "tollgate.db", "tollgate.db-wal"},
	} {
		s := newShell(t)
		s.check(os.Mkdir("copy", 0o700))
		s.write("copy/operator-token", token)
		for _, name := range left {
			s.write(filepath.Join("copy", name), "unfinished")
		}
		s.opens("copy")
		s.opens("copy")
		if got := s.read("copy/operator-token"); string(got) != token {
			t.Errorf("beside %v the token became %q", left, got)
		}
	}
}
