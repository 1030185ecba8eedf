// Command probe is a Lambda function for the tests of the stand-ins. It stands
// for whichever function it is started as, and does what its last path segment says.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
	"github.com/tollgate-mcp/tollgate/pkg/internal/host/apigw"
)

func main() {
	switch os.Getenv("AWS_LAMBDA_FUNCTION_NAME") {
	case "GatewayFunction":
		lambda.Start(apigw.Stream(&probe{}))
	case "AdminFunction":
		lambda.Start(apigw.Buffered(&probe{}))
	default:
		lambda.Start(func(_ context.Context, event events.EventBridgeEvent) error {
			return errors.New("probe worker got a " + event.DetailType)
		})
	}
}

type probe struct{ served atomic.Int64 }

func (p *probe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Instance", os.Getenv("AWS_ACCESS_KEY_ID"))
	w.Header().Set("Served", strconv.FormatInt(p.served.Add(1), 10))
	query := r.URL.Query()
	// visit lets the test hold the function at a chosen point.
	visit := func() {
		if response, err := http.Get(query.Get("visit")); err == nil {
			response.Body.Close()
		}
	}
	switch path.Base(r.URL.Path) {
	case "env":
		fmt.Fprint(w, os.Getenv(query.Get("name")))
	case "body":
		io.Copy(w, r.Body)
	case "size":
		n, _ := strconv.Atoi(query.Get("n"))
		fmt.Fprint(w, strings.Repeat("\x01", n))
	case "challenge":
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.Header()["Set-Cookie"] = []string{"a=1", "b=2"}
		w.WriteHeader(http.StatusUnauthorized)
	case "hold":
		visit()
	case "stream":
		fmt.Fprintln(w, "first")
		visit()
		fmt.Fprintln(w, "second")
	case "after":
		fmt.Fprint(w, "answered")
		web.End(w)
		visit()
	case "panic":
		fmt.Fprint(w, query.Get("first"))
		panic("as asked")
	case "aws":
		callAWS(w, r)
	default:
		deadline, _ := r.Context().Deadline()
		json.NewEncoder(w).Encode(map[string]string{
			"base": web.Received(r), "uri": r.URL.RequestURI(), "left": time.Until(deadline).String(),
		})
	}
}

// callAWS passes a request on. The stand-in reads only the scope of a signature.
func callAWS(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	request, _ := http.NewRequestWithContext(r.Context(), r.Method, os.Getenv("AWS_ENDPOINT_URL")+query.Get("path"), r.Body)
	request.ContentLength = r.ContentLength
	request.Header.Set("Authorization", fmt.Sprintf("AWS4-HMAC-SHA256 Credential=%s/20260101/us-east-1/%s/aws4_request, SignedHeaders=host, Signature=0",
		os.Getenv("AWS_ACCESS_KEY_ID"), query.Get("service")))
	if target := query.Get("target"); target != "" {
		request.Header.Set("X-Amz-Target", target)
		request.Header.Set("Content-Type", "application/x-amz-json-1.0")
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		http.Error(w, "no reply", http.StatusTeapot)
		return
	}
	defer response.Body.Close()
	w.WriteHeader(response.StatusCode)
	io.Copy(w, response.Body)
}
