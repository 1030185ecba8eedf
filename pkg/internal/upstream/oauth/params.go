package oauth

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
)

var paramName = regexp.MustCompile(`^[A-Za-z][\w.-]{0,63}$`)

// isProtocolParam reports whether a parameter is one that the gateway sets, or
// one that would replace those or send the answer elsewhere. Some servers fold
// case and punctuation, so this does too.
func isProtocolParam(name string) bool {
	return slices.Contains([]string{
		"client_assertion", "client_assertion_type", "client_id", "client_secret", "code", "code_challenge", "code_challenge_method", "code_verifier",
		"grant_type", "redirect_uri", "refresh_token", "request", "request_uri", "resource", "response_mode", "response_type", "scope", "state",
	}, strings.NewReplacer(".", "_", "-", "_").Replace(strings.ToLower(name)))
}

// CheckParams refuses further parameters that could change the protocol's own.
func CheckParams(params map[string]string) error {
	for name := range params {
		switch {
		case !paramName.MatchString(name):
			return problem.Field("params", "%.70q cannot be a parameter's name: use up to 64 letters, digits, _, . and -, starting with a letter", name)
		case isProtocolParam(name):
			return problem.Field("params", "the parameter %s belongs to the protocol, and cannot be set; the client, the scopes and the resource have options of their own", name)
		}
	}
	return nil
}

// ParseParams reads parameters that a person wrote as NAME=VALUE.
func ParseParams(pairs []string) (map[string]string, error) {
	params := map[string]string{}
	for _, pair := range pairs {
		name, value, found := strings.Cut(pair, "=")
		if !found {
			return nil, problem.Field("params", "write each parameter as NAME=VALUE, such as prompt=consent")
		}
		if _, twice := params[name]; twice {
			return nil, problem.Field("params", "the parameter %.70q is given twice", name)
		}
		params[name] = value
	}
	return params, nil
}
