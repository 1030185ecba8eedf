package stdio

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
)

func TestCrashFailsTheRequestAndIsLogged(t *testing.T) {
	var log strings.Builder
	s := start(t, "scripted", Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	session := post(t, s, "", initialize).session
	for _, in := range []string{session, ""} {
		_, err := send(t.Context(), s, http.MethodPost, in, ask("crash"))
		if err == nil || errors.Is(err, mcp.ErrNotSent) || !strings.Contains(err.Error(), "exit status 3") {
			t.Errorf("got %v", err)
		}
	}
	if got := post(t, s, session, ask("x")).status; got != http.StatusNotFound {
		t.Errorf("the crashed session gave %d", got)
	}
	if post(t, s, "", ask("x")).report(t).saw("crash") {
		t.Error("a request was written again")
	}
	s.Close()
	if got := log.String(); strings.Count(got, "bad token ${API_TOKEN}") != 2 || len(got) > 3*tailBytes {
		t.Errorf("the log has %d bytes: %s", len(got), got)
	}
}

func TestSilentCommandIsLogged(t *testing.T) {
	var log strings.Builder
	s := start(t, "silent", Options{Log: slog.New(slog.NewTextHandler(&log, nil))})
	eventually(t, "what the command says instead of answering", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		defer cancel()
		_, err := send(ctx, s, http.MethodPost, "", ask("x"))
		return errors.Is(err, context.DeadlineExceeded) && strings.Contains(log.String(), `has not answered" stderr="sign in first"`)
	})
}

func TestBrokenAnswerFailsItsRequestOnly(t *testing.T) {
	s := start(t, "scripted", Options{})
	if _, err := send(t.Context(), s, http.MethodPost, "", ask("garble")); !errors.Is(err, errBroken) || errors.Is(err, mcp.ErrNotSent) {
		t.Errorf("got %v", err)
	}
	if !post(t, s, "", ask("x")).report(t).saw("garble") {
		t.Error("the process was replaced")
	}
}

func TestEndlessLineEndsTheProcess(t *testing.T) {
	s := start(t, "scripted", Options{Grace: time.Millisecond})
	if _, err := send(t.Context(), s, http.MethodPost, "", ask("endless")); !errors.Is(err, errTooLong) {
		t.Errorf("got %v", err)
	}
}

func TestCommandThatCannotStart(t *testing.T) {
	for want, c := range map[string]Command{
		"is not there":    {Program: "no-such-program"},
		"separately":      {Program: "npx -y server"},
		"is not a folder": {Program: os.Args[0], Dir: "no-such-folder"},
	} {
		_, err := send(t.Context(), New(c, Options{}), http.MethodPost, "", initialize)
		if !errors.Is(err, mcp.ErrNotSent) || !strings.Contains(err.Error(), want) || c.Check() == nil {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestSecretsAreNotInherited(t *testing.T) {
	t.Setenv("TOLLGATE_TOKEN", "gateway-secret")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "gateway-secret")
	env := post(t, start(t, "scripted", Options{}), "", ask("x")).report(t).Env
	if strings.Contains(strings.Join(env, " "), "gateway-secret") ||
		!slices.Contains(env, "API_TOKEN=upstream-secret") || !slices.Contains(env, "PATH="+os.Getenv("PATH")) {
		t.Errorf("the environment is %q", env)
	}
}

func TestUnneededProcessesEnd(t *testing.T) {
	s := start(t, "scripted", Options{})
	if got := post(t, s, "", ask("server/discover")).status; got != http.StatusNotFound {
		t.Errorf("a legacy server's answer to discovery gave %d", got)
	}
	if r, err := send(t.Context(), s, http.MethodDelete, post(t, s, "", initialize).session, ""); err != nil || r.status != http.StatusNoContent {
		t.Errorf("DELETE gave %d, %v", r.status, err)
	}
	eventually(t, "the end of both processes", func() bool { return s.running() == 0 })
}

func TestOnlyIdleProcessesEnd(t *testing.T) {
	s := start(t, "scripted", Options{Idle: time.Millisecond})
	hung := post(t, s.For("busy"), "", ask("hang"))
	post(t, s.For("idle"), "", ask("x"))
	eventually(t, "the end of the idle process", func() bool { return s.running() == 1 })
	if !post(t, s.For("busy"), "", ask("x")).report(t).saw("hang") {
		t.Error("the busy process was replaced")
	}
	_ = hung.body.Close()
	eventually(t, "the end of the other", func() bool { return s.running() == 0 })
}

func TestNoDescendantOutlivesTheGateway(t *testing.T) {
	skipIfShort(t)
	for name, run := range map[string]func(*testing.T) (stop func()){
		"closed": func(t *testing.T) func() {
			s := start(t, "stubborn", Options{Grace: 10 * time.Millisecond})
			go func() { _, _ = send(context.Background(), s, http.MethodPost, "", initialize) }()
			return s.Close
		},
		"killed": func(t *testing.T) func() {
			gateway := exec.CommandContext(t.Context(), role("").Program)
			gateway.Env = role("gateway").environment()
			if err := gateway.Start(); err != nil {
				t.Fatal(err)
			}
			return func() { _, _ = gateway.Process.Kill(), gateway.Wait() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			witness, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer func() { _ = witness.Close() }()
			t.Setenv("WITNESS", witness.Addr().String())
			stop := run(t)
			var lives [2]net.Conn
			for i := range lives {
				if lives[i], err = witness.Accept(); err != nil {
					t.Fatal(err)
				}
			}
			stop()
			for _, life := range lives {
				_ = life.SetDeadline(time.Now().Add(time.Minute))
				if _, err := io.ReadAll(life); errors.Is(err, os.ErrDeadlineExceeded) {
					t.Error("a process lives on")
				}
				_ = life.Close()
			}
		})
	}
}
