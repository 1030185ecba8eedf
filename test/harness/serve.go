package harness

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// server is `tollgate serve` across its restarts.
type server struct {
	cli     CLI
	data    string
	args    []string
	log     *Buffer
	url     string
	process *Process
}

// Serve starts `tollgate serve` on an empty data folder.
func Serve(t testing.TB, options ...Option) *Deployment {
	t.Helper()
	d, s := newDeployment(t, options)
	d.Data = filepath.Join(t.TempDir(), "data")
	d.serve = &server{cli: d.As(d.Token), data: d.Data, args: s.serveArgs, log: d.log}
	for _, variables := range []map[string]string{s.env, s.secrets} {
		for name, value := range variables {
			d.serve.cli = d.serve.cli.With(name + "=" + value)
		}
	}
	if !d.serve.start("127.0.0.1:0") {
		t.Fatal("tollgate serve did not start")
	}
	d.URL = d.serve.url
	d.CLI = d.With("TOLLGATE_URL=" + d.URL).As(d.Token)
	return d
}

// Process returns the present process of `serve`, or nil on the stack.
func (d *Deployment) Process() *Process {
	if d.serve == nil {
		return nil
	}
	return d.serve.process
}

// start reports whether the process came to listen.
func (s *server) start(address string) bool {
	t := s.cli.t
	t.Helper()
	announcement := filepath.Join(s.data, "serve.json")
	if err := os.Remove(announcement); err != nil && !errors.Is(err, fs.ErrNotExist) {
		t.Fatal(err)
	}
	s.process = s.cli.start(s.log, slices.Concat([]string{"serve", "--data", s.data, "--listen", address}, s.args))
	var listening struct{ URL string }
	Eventually(t, "tollgate serve to listen", func() bool {
		content, _ := os.ReadFile(announcement)
		return json.Unmarshal(content, &listening) == nil || s.process.Exited()
	})
	if listening.URL == "" {
		return false
	}
	s.url = listening.URL
	return true
}

func (s *server) kill() { s.process.Kill() }

// restart keeps the port, which another test's connection may hold for a while.
func (s *server) restart() {
	t := s.cli.t
	t.Helper()
	_, address, _ := strings.Cut(s.url, "://")
	Eventually(t, "the port of tollgate serve", func() bool {
		started := s.start(address)
		if !started && !strings.Contains(s.process.Output.String(), "in use") {
			t.Fatal("tollgate serve did not start again")
		}
		return started
	})
}

func readFiles(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	err := fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			files[path], err = os.ReadFile(filepath.Join(dir, path))
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil // The folder is in use, and temporary files come and go.
		}
		return err
	})
	return files, err
}
