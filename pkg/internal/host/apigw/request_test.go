package apigw

import (
	"context"
	"io"
	"net/http"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

const domain = "abc.execute-api.us-east-1.amazonaws.com"

func testEvent() events.APIGatewayProxyRequest {
	return events.APIGatewayProxyRequest{
		HTTPMethod: http.MethodPost, Resource: "/mcp/{proxy+}", Path: "/mcp/x", PathParameters: map[string]string{"proxy": "x"},
		RequestContext: events.APIGatewayProxyRequestContext{DomainName: domain, Path: "/prod/mcp/x"},
	}
}

func TestAddress(t *testing.T) {
	type address struct{ Base, Path, Escaped string }
	for name, c := range map[string]struct {
		host, resource, proxy, path, full string
		want                              address
	}{
		"stage":           {domain, "/mcp/{proxy+}", "x", "/mcp/x", "/prod/mcp/x", address{"https://" + domain + "/prod", "/mcp/x", "/mcp/x"}},
		"root":            {domain, "/", "", "/", "/prod", address{"https://" + domain + "/prod", "/", "/"}},
		"root with slash": {domain, "/", "", "/", "/prod/", address{"https://" + domain + "/prod", "/", "/"}},
		"trailing slash":  {domain, "/console", "", "/console/", "/prod/console/", address{"https://" + domain + "/prod", "/console/", "/console/"}},
		"custom domain":   {"a.example", "/mcp/{proxy+}", "x", "/mcp/x", "/mcp/x", address{"https://a.example", "/mcp/x", "/mcp/x"}},
		"base path":       {"a.example", "/v1/{proxy+}", "x", "/v1/v1/x", "/v1/v1/x", address{"https://a.example/v1", "/v1/x", "/v1/x"}},
		"base path root":  {"a.example", "/", "", "/tg", "/tg", address{"https://a.example/tg", "/", "/"}},
		"escaped slash":   {"a.example", "/v1/{proxy+}", "a%2Fb", "/v1/a%2Fb", "/v1/a%2Fb", address{"https://a.example", "/v1/a/b", "/v1/a%2Fb"}},
		"bare percent":    {"a.example", "/v1/{proxy+}", "100%", "/v1/100%", "/v1/100%", address{"https://a.example", "/v1/100%", "/v1/100%25"}},
		"loopback":        {"127.0.0.1:81", "/healthz", "", "/healthz", "/prod/healthz", address{"http://127.0.0.1:81/prod", "/healthz", "/healthz"}},
	} {
		t.Run(name, func(t *testing.T) {
			event := testEvent()
			event.Resource, event.Path, event.PathParameters["proxy"] = c.resource, c.path, c.proxy
			event.RequestContext.DomainName, event.RequestContext.Path = c.host, c.full
			event.Headers = map[string]string{"X-Forwarded-Proto": "http", "Host": "other.example"}
			r, err := newRequest(t.Context(), event)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, address{web.Received(r), r.URL.Path, r.URL.EscapedPath()}); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestRequestKeepsWhatTheClientSent(t *testing.T) {
	event := testEvent()
	event.Body, event.IsBase64Encoded = "/wB7", true
	event.MultiValueHeaders = map[string][]string{}
	event.Headers = map[string]string{"x-api-key": "k", "X-GoLambdaProxy-ApiGw-Context": "{}", "Host": domain}
	event.MultiValueQueryStringParameters = map[string][]string{"a": {"1&2", "é +"}}
	event.RequestContext.Identity.SourceIP = "2001:db8::1"
	deadline := time.Now().Add(time.Hour)
	ctx, cancel := context.WithDeadline(t.Context(), deadline)
	defer cancel()

	r, err := newRequest(ctx, event)
	if err != nil {
		t.Fatal(err)
	}
	if body, _ := io.ReadAll(r.Body); string(body) != "\xff\x00{" || r.ContentLength != 3 {
		t.Errorf("body %q of length %d", body, r.ContentLength)
	}
	if diff := cmp.Diff(http.Header{"X-Api-Key": {"k"}}, r.Header); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]string{"1&2", "é +"}, r.URL.Query()["a"]); diff != "" {
		t.Error(diff)
	}
	if got, _ := r.Context().Deadline(); !got.Equal(deadline) || r.RemoteAddr != "[2001:db8::1]:0" {
		t.Errorf("deadline %v, client %s", got, r.RemoteAddr)
	}
}

func TestMalformedEventNeverReachesTheHandler(t *testing.T) {
	event := testEvent()
	event.Body, event.IsBase64Encoded = "!", true
	h := http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the handler ran") })
	if _, err := Stream(h)(t.Context(), event); err == nil {
		t.Error("Stream took it")
	}
	if _, err := Buffered(h)(t.Context(), event); err == nil {
		t.Error("Buffered took it")
	}
}
