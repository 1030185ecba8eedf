package control

import "github.com/tollgate-mcp/tollgate/pkg/internal/audit"

// recordSource is where searches read records: the store, and the archives for
// what it may have forgotten.
func (s *Service) recordSource() audit.Source { return s.books() }
