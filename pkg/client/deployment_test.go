package client_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/cli"
)

const operatorToken = "the-operators-token-0123456789"

// startDeployment runs `tollgate serve` in this process, on an empty data folder.
// It panics if that fails, because examples have no test to fail.
func startDeployment() (url string, stop func()) {
	data, err := os.MkdirTemp("", "tollgate")
	if err != nil {
		panic(err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var log strings.Builder
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		env := map[string]string{"TOLLGATE_TOKEN": operatorToken}
		cli.Run(ctx, cli.System{
			Args:  []string{"serve", "--data", data, "--listen", "127.0.0.1:0", "--log-level", "error"},
			Stdin: http.NoBody, Stdout: io.Discard, Stderr: &log, Getenv: func(name string) string { return env[name] },
		})
	}()
	stop = func() {
		http.DefaultClient.CloseIdleConnections()
		cancel()
		<-ended
		_ = os.RemoveAll(data) // It is a temporary folder.
	}
	for {
		var announced struct{ URL string }
		content, _ := os.ReadFile(filepath.Join(data, "serve.json"))
		if json.Unmarshal(content, &announced) == nil {
			return announced.URL, stop
		}
		select {
		case <-ended:
			stop()
			panic(fmt.Sprint("serve did not start: ", &log))
		case <-time.After(time.Millisecond):
		}
	}
}

// operator returns the operator's client of a new deployment.
func operator(t *testing.T) *client.Client {
	t.Helper()
	url, stop := startDeployment()
	t.Cleanup(stop)
	return must(client.New(url, operatorToken, client.Options{}))(t)
}

// must takes the results of a call that has to succeed: must(f())(t).
func must[T any](value T, err error) func(*testing.T) T {
	return func(t *testing.T) T {
		t.Helper()
		succeeds(t, err)
		return value
	}
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func all[T any](t *testing.T, items iter.Seq2[T, error]) []T {
	t.Helper()
	return must(client.Collect(items))(t)
}

func only[T any](t *testing.T, items iter.Seq2[T, error]) T {
	t.Helper()
	got := all(t, items)
	if len(got) != 1 {
		t.Fatalf("got %+v, want one item", got)
	}
	return got[0]
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func refused(t *testing.T, err error, status int, detail string) {
	t.Helper()
	problem, ok := errors.AsType[*client.Problem](err)
	if !ok || problem.Status != status || problem.Title != http.StatusText(status) || !strings.Contains(problem.Error(), detail) {
		t.Fatalf("got %#v, want a problem of status %d with %q", err, status, detail)
	}
}
