package apigw

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

type answer struct {
	Status   int
	Single   map[string]string
	Multiple map[string][]string
	Body     string
}

func TestBothAdaptersAnswerAsNetHTTPDoes(t *testing.T) {
	text := map[string]string{"Content-Type": "text/plain; charset=utf-8"}
	for name, c := range map[string]struct {
		method string
		handle func(http.ResponseWriter)
		want   answer
	}{
		"nothing written": {"POST", func(http.ResponseWriter) {}, answer{Status: 200}},
		"empty 202":       {"POST", func(w http.ResponseWriter) { w.WriteHeader(http.StatusAccepted) }, answer{Status: 202}},
		"sniffed type":    {"GET", func(w http.ResponseWriter) { w.Write([]byte("hi")) }, answer{200, text, nil, "hi"}},
		"HEAD":            {"HEAD", func(w http.ResponseWriter) { w.Write([]byte("hi")) }, answer{200, text, nil, ""}},
		"first status and its headers win": {"GET", func(w http.ResponseWriter) {
			w.WriteHeader(http.StatusEarlyHints)
			w.WriteHeader(http.StatusNoContent)
			w.Header().Set("Late", "1")
			w.WriteHeader(http.StatusInternalServerError)
			w.Write([]byte("no room"))
		}, answer{Status: 204}},
		"repeated header": {"GET", func(w http.ResponseWriter) {
			w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
			w.Header().Set("Connection", "close")
		}, answer{Status: 200, Multiple: map[string][]string{"Set-Cookie": {"a=1", "b=2"}}}},
	} {
		t.Run(name, func(t *testing.T) {
			event := testEvent()
			event.HTTPMethod = c.method
			h := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { c.handle(w) })
			buffered, err := Buffered(h)(t.Context(), event)
			streamed, streamErr := Stream(h)(t.Context(), event)
			if err := errors.Join(err, streamErr); err != nil {
				t.Fatal(err)
			}
			defer streamed.Close()
			body, err := io.ReadAll(streamed.Body)
			if err != nil {
				t.Fatal(err)
			}
			got := []answer{
				{buffered.StatusCode, buffered.Headers, buffered.MultiValueHeaders, buffered.Body},
				{streamed.StatusCode, streamed.Headers, streamed.MultiValueHeaders, string(body)},
			}
			if diff := cmp.Diff([]answer{c.want, c.want}, got, cmpopts.EquateEmpty()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestCloseWaitsForWorkAfterEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release, closed := make(chan struct{}), make(chan struct{})
		response, err := Stream(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Write([]byte("done"))
			web.End(w)
			if _, err := w.Write([]byte("late")); err == nil {
				t.Error("a write after End succeeded")
			}
			<-release
		}))(t.Context(), testEvent())
		if err != nil {
			t.Fatal(err)
		}
		if body, err := io.ReadAll(response.Body); string(body) != "done" || err != nil {
			t.Errorf("body %q, %v", body, err)
		}
		go func() {
			response.Close()
			close(closed)
		}()
		synctest.Wait()
		select {
		case <-closed:
			t.Error("Close returned before the handler")
		default:
		}
		close(release)
		<-closed
	})
}

func TestCloseFreesAHandlerThatIsWriting(t *testing.T) {
	var failure error
	response, err := Stream(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, failure = w.Write([]byte("never read"))
	}))(t.Context(), testEvent())
	if err != nil {
		t.Fatal(err)
	}
	response.Close()
	if !errors.Is(failure, errEnded) {
		t.Errorf("the write returned %v", failure)
	}
}

func TestAHandlerThatDoesNotReturnIsAnError(t *testing.T) {
	for name, stop := range map[string]func(){"panic": func() { panic(http.ErrAbortHandler) }, "Goexit": runtime.Goexit} {
		if _, err := Stream(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { stop() }))(t.Context(), testEvent()); err == nil {
			t.Errorf("%s before the head: no error", name)
		}
		response, err := Stream(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Write([]byte("part"))
			stop()
		}))(t.Context(), testEvent())
		if err != nil {
			t.Fatal(err)
		}
		if body, err := io.ReadAll(response.Body); string(body) != "part" || err == nil {
			t.Errorf("%s in the body: %q, %v", name, body, err)
		}
	}
}

func TestBufferedBodiesFitLambdasLimit(t *testing.T) {
	for size, fits := range map[int]bool{maxText: true, maxText + 1: true, 4 << 20: true, maxBody: true, maxBody + 1: false} {
		response, err := Buffered(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Write([]byte(strings.Repeat("\x01", size)))
		}))(t.Context(), testEvent())
		payload, _ := json.Marshal(response)
		if (err == nil) != fits || len(payload) > 6<<20 {
			t.Errorf("a body of %d bytes: payload of %d, %v", size, len(payload), err)
		}
	}
}
