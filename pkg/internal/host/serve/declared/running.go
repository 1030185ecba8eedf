package declared

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/deployment"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/headerhelper"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/serve/mcpjson"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/stdio"
)

type command struct {
	spec   stdio.Command
	server *stdio.Server
}

type helper struct {
	*headerhelper.Helper
	url *url.URL
}

// commandOf reads a command as a line of words only if no program has it as its name.
// The program is then the most words that name one, since a path may have spaces.
func commandOf(server mcpjson.Server) stdio.Command {
	spec := stdio.Command{Program: server.Command, Args: server.Args, Env: server.Env, Dir: server.Dir, NoRoots: server.NoRoots}
	const mostInPath = 16
	for n := min(len(server.Words), mostInPath); n > 0 && spec.Check() != nil; n-- {
		spec.Program, spec.Args = strings.Join(server.Words[:n], " "), slices.Concat(server.Words[n:], server.Args)
	}
	return spec
}

// checkCommand quotes no more of a line than its first word: the rest may hold a secret.
func checkCommand(server mcpjson.Server) error {
	err := commandOf(server).Check()
	switch {
	case err == nil:
		return nil
	case len(server.Words) > 1:
		return fmt.Errorf("%w (the command was read as a line of words)", err)
	case server.NeedsShell:
		return errors.New(`the command is neither a program that is there nor a plain line of words; for a shell, write "command": "sh", "args": ["-c", "…"]`)
	}
	return err
}

// setCommand replaces a server's command, or removes it if the entry has none. An
// unchanged command keeps its processes, unless it may have fewer than before.
func (s *Syncer) setCommand(name string, entry mcpjson.Server) {
	spec, most := commandOf(entry), cmp.Or(entry.MaxProcesses, s.opts.MaxProcesses)
	s.mu.Lock()
	defer s.mu.Unlock()
	old := s.commands[name]
	if old.server != nil && reflect.DeepEqual(old.spec, spec) && old.server.Grow(most) {
		return
	}
	if old.server != nil {
		s.closing.Go(old.server.Close)
		delete(s.commands, name)
	}
	if spec.Program != "" {
		options := stdio.Options{MaxProcesses: most, Memory: s.memory, Log: s.opts.Log.With("server", name)}
		s.commands[name] = command{spec: spec, server: stdio.New(spec, options)}
	}
}

// setHelper replaces a server's headersHelper, or removes it if the entry has none.
func (s *Syncer) setHelper(name string, entry mcpjson.Server) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if old, ok := s.helpers[name]; ok {
		s.closing.Go(old.Close)
		delete(s.helpers, name)
	}
	if at, err := url.Parse(entry.URL); err == nil && entry.HeadersHelper != "" {
		s.helpers[name] = helper{headerhelper.New(entry, s.opts.Log.With("server", name)), at}
	}
}

func (s *Syncer) setRunning(name string, entry mcpjson.Server) {
	s.setCommand(name, entry)
	s.setHelper(name, entry)
}

// Transport returns a grant's way to a command server, or nil.
func (s *Syncer) Transport(server, grant string) http.RoundTripper {
	s.mu.Lock()
	defer s.mu.Unlock()
	if running, ok := s.commands[server]; ok && s.failed[server] == "" {
		return running.server.For(grant)
	}
	return nil
}

// HeadersHelper returns a server's helper, or nil. It is for the entry's own URL, or
// an admin could read its credentials by pointing the server elsewhere.
func (s *Syncer) HeadersHelper(server string, at *url.URL) deployment.HeadersHelper {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found, ok := s.helpers[server]; ok && s.failed[server] == "" && found.url.String() == at.String() {
		return found.Helper
	}
	return nil
}

// Close ends the processes of every command and helper.
func (s *Syncer) Close() {
	for name := range s.commands {
		s.setCommand(name, mcpjson.Server{})
	}
	for name := range s.helpers {
		s.setHelper(name, mcpjson.Server{})
	}
	s.closing.Wait()
}
