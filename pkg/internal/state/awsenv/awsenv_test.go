package awsenv_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"

	"github.com/tollgate-mcp/tollgate/pkg/internal/state/awsenv"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest/hosted"
)

func TestBadEnvironmentNamesTheVariable(t *testing.T) {
	good := hosted.NewEnv(t)
	for name, value := range map[string]string{
		"AWS_REGION": "", "AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "TOLLGATE_TABLE": "", "TOLLGATE_BUCKET": "",
		"AWS_ENDPOINT_URL": "127.0.0.1:1", "AWS_ENDPOINT_URL_S3": "ftp://127.0.0.1", "AWS_ENDPOINT_URL_DYNAMODB": "http://",
	} {
		env := maps.Clone(good)
		env[name] = value
		if _, err := awsenv.Backend(env.Get, time.Now); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s=%q: %v", name, value, err)
		}
	}
}

func TestASignedRequestGoesOnlyToItsServicesEndpoint(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was sent elsewhere", r.URL) }))
	defer other.Close()
	var signed atomic.Bool
	own := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signed.Store(strings.Contains(r.Header.Get("Authorization"), "Credential=dummy/") && r.Header.Get("X-Amz-Security-Token") == "session")
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	}))
	defer own.Close()
	env := hosted.Env{
		"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_SESSION_TOKEN": "session",
		"AWS_EC2_METADATA_DISABLED": "true", "AWS_ENDPOINT_URL": other.URL, "AWS_ENDPOINT_URL_SECRETS_MANAGER": own.URL, "SECRET": "root",
	}
	secret, err := awsenv.NewSecret(env.Get, "SECRET")
	if err != nil {
		t.Fatal(err)
	}
	if err := secret.Save(t.Context(), []byte("value")); err == nil || !signed.Load() {
		t.Errorf("a redirected write gave %v; signed: %t", err, signed.Load())
	}
}

func TestSecretKeepsTextAndBytes(t *testing.T) {
	env := hosted.NewEnv(t)
	env["SECRET"] = env["TOLLGATE_TABLE"]
	secret, err := awsenv.NewSecret(env.Get, "SECRET")
	if err != nil {
		t.Fatal(err)
	}
	if value, err := secret.Load(t.Context()); err == nil {
		t.Errorf("a missing secret read as %q", value)
	}
	cfg, err := awsenv.Config(env.Get, "SECRETS_MANAGER")
	if err != nil {
		t.Fatal(err)
	}
	create := &secretsmanager.CreateSecretInput{Name: aws.String(env["SECRET"]), SecretString: aws.String("first")}
	if _, err := secretsmanager.NewFromConfig(cfg).CreateSecret(t.Context(), create); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"\xff\x00", `{"keys":[]}`} {
		if err := secret.Save(t.Context(), []byte(want)); err != nil {
			t.Fatal(err)
		}
		if got, err := secret.Load(t.Context()); err != nil || string(got) != want {
			t.Errorf("saved %q, loaded %q, %v", want, got, err)
		}
	}
}
