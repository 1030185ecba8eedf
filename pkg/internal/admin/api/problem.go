package api

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

const problemType = "application/problem+json"

// statusError is a client.Problem that huma can send.
type statusError struct{ client.Problem }

func (p *statusError) GetStatus() int          { return p.Status }
func (*statusError) ContentType(string) string { return problemType }

func newProblem(status int, detail string) *statusError {
	return &statusError{client.Problem{Title: http.StatusText(status), Status: status, Detail: account.WithoutSecrets(detail)}}
}

func (r *router) problemOf(ctx context.Context, operation string, err error) *statusError {
	known := r.svc.Explain(ctx, operation, err)
	p := newProblem(int(known.Kind), known.Message)
	for _, d := range known.Details {
		p.Errors = append(p.Errors, client.ProblemDetail{Field: d.Field, Message: account.WithoutSecrets(d.Message), Line: d.Line, Column: d.Column})
	}
	return p
}

// Refuse answers with a problem, for whatever stands in front of the API.
func Refuse(w http.ResponseWriter, status int, detail string) { newProblem(status, detail).write(w) }

// writeError answers with err's problem, outside an operation.
func (r *router) writeError(w http.ResponseWriter, req *http.Request, err error) {
	r.problemOf(req.Context(), req.Pattern, err).write(w)
}

func (p *statusError) write(w http.ResponseWriter) {
	if p.Status == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.MarshalWrite(w, p.Problem, jsontext.AllowInvalidUTF8(true)) // The client has gone.
}

// unrouted answers a request that matches no operation.
func (r *router) unrouted(w http.ResponseWriter, req *http.Request) {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
		other := req.Clone(req.Context())
		other.Method = method
		if _, pattern := r.mux.Handler(other); pattern != req.Pattern {
			allowed = append(allowed, method)
		}
	}
	if len(allowed) == 0 {
		newProblem(http.StatusNotFound, "the API has no such route; /v1/openapi.json lists them").write(w)
		return
	}
	w.Header().Set("Allow", strings.Join(allowed, ", "))
	newProblem(http.StatusMethodNotAllowed, "this route takes "+strings.Join(allowed, " or ")).write(w)
}

// ownProblems rewrites huma's own refusals, which would quote the request.
func ownProblems(_ huma.Context, _ string, answer any) (any, error) {
	model, ok := answer.(*huma.ErrorModel)
	if !ok {
		return answer, nil
	}
	p := newProblem(model.Status, model.Detail)
	var faults []string
	for _, d := range model.Errors {
		if d == nil {
			continue
		}
		_, field, _ := strings.Cut(d.Location, ".")
		p.Errors = append(p.Errors, client.ProblemDetail{Field: field, Message: d.Message})
		faults = append(faults, strings.TrimPrefix(field+": "+d.Message, ": "))
	}
	if len(faults) > 0 {
		p.Detail = "the request is not valid: " + strings.Join(faults, "; ")
	}
	return p.Problem, nil
}
