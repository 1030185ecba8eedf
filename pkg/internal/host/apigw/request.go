// Package apigw serves an http.Handler from a Lambda function behind an API
// Gateway REST API.
//
// The handler sees what it would see behind net/http: the path without the
// stage, the client's own bytes, and a writer on which the first status wins.
// Its context carries the invocation's deadline and, through web.WithBase, the
// deployment's address. An invocation is never over before its handler has
// returned, because Lambda would freeze the handler where it stood. A panic
// fails the invocation and leaves the process running.
package apigw

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/awslabs/aws-lambda-go-api-proxy/core"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/web"
)

func newRequest(ctx context.Context, event events.APIGatewayProxyRequest) (*http.Request, error) {
	path := routePath(&event)
	prefix := strings.TrimSuffix(strings.TrimRight(event.RequestContext.Path, "/"), strings.TrimRight(path, "/"))

	// The accessor would parse the path as a URL, and would take an empty
	// multi-value map to mean that there are no headers.
	event.Path = "/"
	if len(event.MultiValueHeaders) == 0 {
		event.MultiValueHeaders = nil
	}
	r, err := new(core.RequestAccessor).EventToRequest(event)
	if err != nil {
		return nil, fmt.Errorf("reading the API Gateway event: %w", err)
	}
	r.URL = &url.URL{Path: path, RawQuery: r.URL.RawQuery}
	if decoded, err := url.PathUnescape(path); err == nil {
		r.URL.Path, r.URL.RawPath = decoded, path
	}
	r.RequestURI = r.URL.RequestURI()
	r.Host = event.RequestContext.DomainName
	r.RemoteAddr = net.JoinHostPort(event.RequestContext.Identity.SourceIP, "0")
	r.GetBody = nil
	r.Header.Del("Host")
	for name := range r.Header {
		if strings.HasPrefix(name, "X-Golambdaproxy-") {
			delete(r.Header, name)
		}
	}
	return r.WithContext(web.WithBase(ctx, scheme(r.Host)+"://"+r.Host+prefix)), nil
}

// routePath returns the event's path as the API's routes name it. The path never
// holds the stage, but it does hold the base path of a custom domain.
func routePath(event *events.APIGatewayProxyRequest) string {
	if event.Resource == "" {
		return event.Path
	}
	route := strings.TrimRight(strings.Replace(event.Resource, "{proxy+}", event.PathParameters["proxy"], 1), "/")
	basePath, ok := strings.CutSuffix(strings.TrimRight(event.Path, "/"), route)
	if !ok {
		return event.Path
	}
	return "/" + strings.TrimPrefix(event.Path[len(basePath):], "/")
}

// scheme trusts no header: API Gateway speaks only HTTPS, and only a stand-in
// for it is found on loopback.
func scheme(host string) string {
	name := (&url.URL{Host: host}).Hostname()
	if name == "localhost" || net.ParseIP(name).IsLoopback() {
		return "http"
	}
	return "https"
}
