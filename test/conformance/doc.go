// Package conformance checks Tollgate against the official MCP conformance suite,
// as a server and as an OAuth client, and against clients that dawdle. Its tests
// need Node or real waiting, so they run only under the build tag verify.
package conformance
