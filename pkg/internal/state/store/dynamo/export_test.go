package dynamo

import "time"

// SetPatience lets tests of silent connections end soon.
func (t *Table) SetPatience(patience time.Duration) { t.patience = patience }
