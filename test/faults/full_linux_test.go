package faults

import (
	"bytes"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/test/harness"
)

// canMount runs the test again in namespaces of its own, where it may mount a file
// system that no other process sees. It returns true in that second run.
func canMount(t *testing.T) bool {
	t.Helper()
	const variable = "TOLLGATE_TEST_OWN_MOUNTS"
	if os.Getenv(variable) != "" {
		return true
	}
	harness.Binary(t)
	again := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.timeout=10m", "-test.run=^"+t.Name()+"$")
	again.Env = append(os.Environ(), variable+"=1")
	again.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	out, err := again.CombinedOutput()
	switch {
	case again.ProcessState == nil, bytes.Contains(out, []byte("--- SKIP")):
		t.Skipf("this system gives a test no disk of its own: %v\n%s", err, out)
	case err != nil:
		t.Fatalf("%v\n%s", err, out)
	}
	t.Logf("%s", out)
	return false
}

// onSmallDisk starts a new deployment on a disk of 16 MiB.
func onSmallDisk(t *testing.T) *harness.Deployment {
	t.Helper()
	d := harness.Serve(t)
	d.Kill()
	if err := syscall.Mount("tmpfs", d.Data, "tmpfs", 0, "size=16m"); err != nil {
		t.Skip(err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(d.Data, syscall.MNT_DETACH)) })
	d.Restart()
	return d
}

// fill takes all the room that is left, as another program might.
func fill(t *testing.T, d *harness.Deployment) {
	t.Helper()
	file, err := os.OpenFile(filepath.Join(d.Data, "filler"), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	must(t, err)
	defer file.Close()
	for page := make([]byte, pageSize); err == nil; {
		_, err = file.Write(page)
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
}

func TestServeOnAFullDisk(t *testing.T) {
	t.Parallel()
	if !canMount(t) {
		return
	}
	d, bank := onSmallDisk(t), newBank(t)
	const keepsValues = `{"version":"1","default":"allow","record":["args"]}`
	culprit := d.Guard("bank", bank.url, keepsValues)
	other, disabled := d.Grant("bank", "other"), d.Guard("second", bank.url, keepsValues)
	d.Must("tenant", "create", "acme")
	suspended := d.With("TOLLGATE_TENANT=acme").Guard("bank", bank.url, keepsValues)
	call := func(agent harness.Grant) harness.Reply { return agent.Call("note", `{"conduct":"answers"}`) }
	for large := `{"conduct":"answers","text":"` + strings.Repeat("x", 60_000) + `"}`; culprit.Call("note", large).OK(); {
		if len(bank.arrivals()) > 1000 {
			t.Fatal("the disk does not fill")
		}
	}
	harness.Eventually(t, "calls to be refused", func() bool { fill(t, d); return call(other).Status == http.StatusServiceUnavailable })

	stillStopped := func(when string) {
		t.Helper()
		fill(t, d)
		arrived, logged := len(bank.arrivals()), len(d.Log())
		for range 200 {
			call(other)
		}
		records := harness.Lines[client.Record](d, "logs", "--limit", "0")
		if lines := strings.Count(d.Log()[logged:], "\n"); len(bank.arrivals()) != arrived || len(records) < arrived+200 || lines > 10 {
			t.Errorf("%s: %d more calls arrived, with %d records for %d and %d lines of log", when, len(bank.arrivals())-arrived, len(records), arrived, lines)
		}
	}
	for _, change := range [][]string{{"grant", "revoke", culprit.ID}, {"server", "disable", "second"}, {"tenant", "suspend", "acme"}, {"console"}} {
		fill(t, d)
		d.Must(change...)
	}
	stillStopped("after the changes")
	if !strings.Contains(d.Log(), "disk is full") {
		t.Error("the log does not say why")
	}
	for _, signal := range []os.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		d.Process().Signal(signal)
		d.Process().Wait()
		fill(t, d)
		d.Restart()
		d.Must("grant", "revoke", d.Grant("bank", signal.String()).ID)
		stillStopped("after being " + signal.String())
	}

	must(t, syscall.Mount("tmpfs", d.Data, "tmpfs", syscall.MS_REMOUNT, "size=64m"))
	harness.Eventually(t, "calls to work again", func() bool { return call(other).OK() })
	for name, agent := range map[string]harness.Grant{"revoked": culprit, "disabled": disabled, "suspended": suspended} {
		if reply := call(agent); reply.OK() || reply.Status >= http.StatusInternalServerError {
			t.Errorf("the %s agent got %v", name, reply)
		}
	}
}

func TestBackupOfAStoppedFolderSaysThatTheDiskIsFull(t *testing.T) {
	t.Parallel()
	if !canMount(t) {
		return
	}
	d := onSmallDisk(t)
	d.Process().Signal(syscall.SIGTERM)
	d.Process().Wait()
	fill(t, d)
	out, err := exec.CommandContext(t.Context(), harness.Binary(t), "backup", filepath.Join(t.TempDir(), "backup.zip"), "--data", d.Data).CombinedOutput()
	if err == nil || !bytes.Contains(out, []byte("the disk is full")) {
		t.Errorf("%v: %s", err, out)
	}
}
