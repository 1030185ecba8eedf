package harness

import (
	"net"
	"os/exec"
	"strconv"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/tools"
)

// ConformanceServer is a process of the Go SDK's conformance server, which `make tools` installs.
type ConformanceServer struct {
	URL string

	t         *testing.T
	address   string
	stateless bool
	cmd       *exec.Cmd
}

// NewConformanceServer starts one, which ends with the test. Unless it is stateless, it keeps
// sessions and speaks only the legacy protocol.
func NewConformanceServer(t *testing.T, stateless bool) *ConformanceServer {
	t.Helper()
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &ConformanceServer{URL: "http://" + reserved.Addr().String() + "/mcp", t: t, address: reserved.Addr().String(), stateless: stateless}
	reserved.Close()
	s.Start()
	t.Cleanup(s.Kill)
	return s
}

// Start brings back a server that was killed, at the same URL.
func (s *ConformanceServer) Start() {
	s.t.Helper()
	s.cmd = tools.Command(s.t, "everything-server", "-http="+s.address, "-stateless="+strconv.FormatBool(s.stateless))
	if err := s.cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	Eventually(s.t, "the conformance server", func() bool {
		conn, err := net.Dial("tcp", s.address)
		return err == nil && conn.Close() == nil
	})
}

// Kill ends it as kill -9 does.
func (s *ConformanceServer) Kill() {
	_ = s.cmd.Process.Kill() // It may have been killed before.
	_ = s.cmd.Wait()
}
