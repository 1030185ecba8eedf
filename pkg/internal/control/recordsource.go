package control

import "github.com/tollgate-mcp/tollgate/pkg/internal/audit"

// recordSource is where searches read records.
func (s *Service) recordSource() audit.Source { return s.core.Store.Calls }
