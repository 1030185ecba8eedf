package cli_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
)

func TestAnExceptionIsShownWithItsEndAndWhatEndsItSaysSo(t *testing.T) {
	s := newDeployment(t)
	grant := s.guardNotes()
	s.write("shut.yaml", "version: \"1\"\ndefault: deny\n")
	s.expect(
		step{line: "policy push notes shut shut.yaml", stdout: "live"},
		step{line: "grant attach bot shut --for 0", status: 1, stderr: "from 1s to 30d"},
		step{line: "grant attach bot shut --for soon", status: 2, stderr: "not a duration"},
		step{line: "grant attach bot shut --for 1h", stdout: "Policy: shut until 2"},
		step{line: "grant list", stdout: "Z, then main active"},
	)
	s.call(grant, "list_sessions", "{}", `"isError":true`)
	s.expect(
		step{line: "grant attach bot main", stdout: "Policy: main URL", stderr: "This ended an exception of bot: shut until 2"},
		step{line: "grant end-exception bot", status: 1, stderr: "has no running exception"},
		step{line: "bundle create team notes=main", stdout: "team"},
		step{line: "grant create team ann", stdout: "Key:"},
		step{line: "grant attach ann notes=shut", status: 1, stderr: "ALIAS=POLICY --for 1h"},
		step{line: "grant disable ann", stdout: "disabled"},
		step{line: "grant attach ann notes=shut --for 1d", stdout: "(the bundle's), but notes=shut until 2", stderr: "refused all the same: disabled"},
		step{line: "bundle update team --add notes=shut", stdout: "Changed", stderr: `The grants "ann" stay under their exceptions`},
		step{line: "grant end-exception ann --alias=", status: 2, stderr: "give --alias a value"},
		step{line: "grant end-exception ann --alias notes", stdout: "Policy: (the bundle's) URL"},
	)
	s.call(grant, "list_sessions", "{}", "slots")
}

func TestAnOlderDeploymentTakesNoExceptionForAPermanentPolicy(t *testing.T) {
	s := newDeployment(t)
	s.guardNotes()
	target, err := url.Parse(s.env["TOLLGATE_URL"])
	s.check(err)
	// Under other names, the new route and field are as unknown as they are to an older version.
	older := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(p *httputil.ProxyRequest) {
		p.Out.URL.Path = strings.Replace(p.Out.URL.Path, "/exceptions", "/unknown", 1)
		p.SetURL(target)
		if p.Out.Method == http.MethodPut {
			body, _ := io.ReadAll(p.Out.Body)
			p.Out.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte("keepException"), []byte("keepEXCEPTIOM"), 1)))
		}
	}, ModifyResponse: func(r *http.Response) error {
		body, err := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("keepEXCEPTIOM"), []byte("keepException"))))
		return err
	}})
	defer older.Close()
	s.env["TOLLGATE_URL"] = older.URL
	s.write("tollgate.yaml", "servers: {notes: {url: '${NOTES}', policies: {other: policy.yaml}, grants: {bot: {policy: other}}}}")
	s.expect(
		step{line: "policy push notes other policy.yaml", stdout: "live"},
		step{line: "grant attach bot other --for 1h", status: 1, stderr: "has no exceptions, so nothing was changed; upgrade the deployment"},
		step{line: "grant show bot", stdout: "Policy: main URL"},
		step{line: "apply tollgate.yaml", stdout: "done: update grant notes/bot (policy other)"},
	)
}
