//go:build !verify

package billing_test

import "github.com/tollgate-mcp/tollgate/pkg/internal/state/store/storetest"

// The tag verify adds the hosted backend, and makes the sizes larger.
const exactCalls, orderTrials = 300, 2

func backends() map[string]opener { return map[string]opener{"local": storetest.Local} }
