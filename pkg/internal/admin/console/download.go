package console

import (
	"bytes"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/logfile"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/audit"
)

// One answer holds a piece of the log that fits Lambda's reply and API Gateway's time.
const (
	pieceBytes = 3 << 20
	pieceTime  = 10 * time.Second
)

// piece is the start of a file.
type piece struct {
	text bytes.Buffer
	// next, unless empty, is the cursor of what the piece had no room or time for.
	next string
}

// downloadLog sends all that the log's filter matches, the oldest first, and never only
// some of it unasked. The script asks for pieces and joins them. Without it, a person
// gets a page that divides the period.
func downloadLog(format logfile.Format) handler {
	return func(req *request) error {
		q, err := req.recordQuery()
		if err != nil {
			return err
		}
		// A busy tenant's download must end.
		if end := req.now.Truncate(time.Second).Add(time.Second); q.Until.IsZero() && q.Since.Before(end) {
			q.Until = end
		}
		inPieces := req.Query("pieces") != ""
		q.OldestFirst, q.Limit = true, 1000
		if !inPieces {
			q.Cursor = ""
		}
		p, err := req.readPiece(q, format)
		if err != nil {
			return err
		}
		since, until := exactTime(q.Since), exactTime(q.Until)
		switch {
		case p.next == "":
		case inPieces:
			req.w.Header().Set("Tollgate-Next", req.Address("since", since, "until", until, "cursor", p.next))
		default:
			return req.offerParts(q, p)
		}
		req.w.Header().Set("Content-Type", format.MediaType+"; charset=utf-8")
		req.w.Header().Set("Content-Disposition", `attachment; filename="tollgate-`+req.Me.Tenant+"-log-until-"+q.Until.UTC().Format("20060102-150405")+"."+format.Extension+`"`)
		req.w.Write(p.text.Bytes())
		return nil
	}
}

func (req *request) readPiece(q control.RecordQuery, format logfile.Format) (*piece, error) {
	p := &piece{}
	if q.Cursor == "" {
		p.text.WriteString(format.Header)
	}
	var err error
	p.next, err = req.search(q, pieceTime, func(record client.Record) bool {
		p.text.WriteString(format.Line(record))
		return p.text.Len() < pieceBytes
	})
	return p, err
}

// offerParts divides a download at the time that its first piece has reached.
func (req *request) offerParts(q control.RecordQuery, p *piece) error {
	reached, _ := audit.TimeOf(p.next)
	if !reached.After(q.Since) {
		return problem.Conflict.Errorf("too many calls were made at %s for one file; add a filter, or turn JavaScript on", exactTime(reached))
	}
	since, middle, until := exactTime(q.Since), exactTime(reached), exactTime(q.Until)
	return show(req, "parts", "Download the log", struct{ Middle, First, Rest string }{
		middle, req.Address("since", since, "until", middle), req.Address("since", middle, "until", until),
	})
}
