package e2e_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// alterBlobs flips one bit in each blob whose key has folder in it.
func alterBlobs(t *testing.T, d *harness.Deployment, folder string) {
	t.Helper()
	altered := 0
	for name, content := range d.Stored() {
		if !strings.Contains(filepath.ToSlash(name), "/"+folder+"/") {
			continue
		}
		content[len(content)/2] ^= 1
		var err error
		if key, inBucket := strings.CutPrefix(name, "bucket/"); inBucket {
			_, err = d.Stack.S3.PutObject(t.Context(), &s3.PutObjectInput{Bucket: &d.Stack.Bucket, Key: &key, Body: bytes.NewReader(content)})
		} else {
			err = os.WriteFile(filepath.Join(d.Data, name), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
		altered++
	}
	if altered == 0 {
		t.Fatalf("no blob is under %s", folder)
	}
}

func TestDamagedBlobsAreFoundAndMended(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		const rules = `{"version": "1", "default": "allow"}`
		upstream := harness.NewUpstream(t, "save")
		agent := d.Guard("notes", upstream.URL, rules)
		d.Must("server", "pin", "notes")
		says := func(got string, want ...string) {
			t.Helper()
			for _, text := range want {
				if !strings.Contains(got, text) {
					t.Errorf("%q is not in %s", text, got)
				}
			}
		}
		calls := func(want bool) {
			t.Helper()
			if reply := agent.Call("save", `{}`); reply.OK() != want {
				t.Errorf("a call got %v", reply)
			}
		}
		calls(true)

		alterBlobs(t, d, "policies")
		alterBlobs(t, d, "pins")
		report := d.Run("doctor")
		says(report.Stdout, `failed   policies of notes: the stored copy of policy "`+harness.PolicyName+`"`, "tollgate policy push notes "+harness.PolicyName, "failed   pin of notes")
		d.Restart()
		calls(false)
		file := d.File("pushed/notes.json", rules)
		says(d.Must("policy", "push", "notes", harness.PolicyName, file), "has been mended. It stays at version 1")
		says(d.Must("policy", "push", "notes", harness.PolicyName, file), "is unchanged")
		calls(false)
		d.Must("server", "pin", "notes")
		calls(true)

		alterBlobs(t, d, "policies")
		tenant := d.File("tenant.json", `{"servers":{"notes":{"url":"`+upstream.URL+`","policies":{"`+harness.PolicyName+`":"pushed/notes.json"}}}}`)
		says(d.Must("apply", tenant), "mends its damaged stored copy")
		says(d.Must("apply", tenant), "Nothing to change")
		d.Must("doctor")
		if report.Code != 1 || upstream.Count() != 2 {
			t.Errorf("doctor exited with %d, and %d calls were relayed", report.Code, upstream.Count())
		}
	})
}

func TestAPushCostsOneRequestForEachBlob(t *testing.T) {
	t.Parallel()
	d := harness.Stack(t)
	d.Must("server", "add", "notes", harness.NewUpstream(t).URL)
	for _, want := range []string{"s3:PutObject s3:PutObject", "s3:GetObject s3:GetObject"} {
		recording := d.Stack.Record()
		d.Push("notes", `{"version": "1", "default": "allow"}`)
		var got []string
		for _, call := range recording.Calls() {
			if strings.HasPrefix(call.Action, "s3:") {
				got = append(got, call.Action)
			}
		}
		if strings.Join(got, " ") != want {
			t.Errorf("a push made %v, want %s", got, want)
		}
	}
}
