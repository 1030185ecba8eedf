package console

import (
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

// attach answers with a file to save, whose name starts with the tenant's.
func (req *request) attach(name, mediaType string, content []byte) {
	req.w.Header().Set("Content-Type", mediaType+"; charset=utf-8")
	req.w.Header().Set("Content-Disposition", `attachment; filename="tollgate-`+req.Me.Tenant+"-"+name+`"`)
	req.w.Write(content)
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
		if end := req.now.Truncate(time.Second).Add(time.Second); (q.Until.IsZero() || q.Until.After(end)) && q.Since.Before(end) {
			q.Until = end
		}
		inPieces := req.Query("pieces") != ""
		q.OldestFirst, q.Limit = true, 1000
		if !inPieces {
			q.Cursor = ""
		}
		text, next, err := req.readPiece(q, format)
		if err != nil {
			return err
		}
		switch {
		case next == "":
		case inPieces:
			req.w.Header().Set("Tollgate-Next", req.Address("since", exactTime(q.Since), "until", exactTime(q.Until), "cursor", next))
		default:
			return req.offerParts(q, next)
		}
		req.attach("log-until-"+q.Until.UTC().Format("20060102-150405")+"."+format.Extension, format.MediaType, text)
		return nil
	}
}

// readPiece returns a piece of a file and, unless that is the last, the cursor of the rest.
func (req *request) readPiece(q control.RecordQuery, format logfile.Format) (text []byte, next string, err error) {
	if q.Cursor == "" {
		text = []byte(format.Header)
	}
	next, err = req.search(q, pieceTime, func(record client.Record) bool {
		text = append(text, format.Line(record)...)
		return len(text) < pieceBytes
	})
	return text, next, err
}

// offerParts divides a download at the time that its first piece has reached.
func (req *request) offerParts(q control.RecordQuery, cursor string) error {
	reached, _ := audit.TimeOf(cursor)
	if !reached.After(q.Since) {
		return problem.Conflict.Errorf("too many calls were made at %s for one file; add a filter, or turn JavaScript on", exactTime(reached))
	}
	since, middle, until := exactTime(q.Since), exactTime(reached), exactTime(q.Until)
	return show(req, "parts", "Download the log", struct{ Middle, First, Rest string }{
		middle, req.Address("since", since, "until", middle), req.Address("since", middle, "until", until),
	})
}
