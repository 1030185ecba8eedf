package gateway

import (
	"errors"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp"
	"github.com/tollgate-mcp/tollgate/pkg/internal/mcp/relay"
)

// sealedWhole starts the id of a session that has more than the upstream's id in it. A version
// that knows only those takes it for unknown, and its client starts another.
const sealedWhole = "s."

// sessionDigits is the length of a session's name in records and counters.
const sessionDigits = 16

// openSession finds the upstream's session in the agent's sealed id of it.
func (l *leg) openSession() refusal {
	sealed := l.in.Header.Get(mcp.HeaderSession)
	switch {
	case l.merges:
		return l.joinSession(sealed)
	case sealed == "", l.leadsToNoServer():
		return nil
	case l.gateway.unconnected(l.access): // Nothing goes upstream, and the agent is better told why than to start anew.
		return nil
	}
	err := l.unseal(sealed)
	if errors.Is(err, secret.ErrForged) {
		return unknownSession{}
	}
	if err != nil {
		return fault{"opening the session", err}
	}
	l.record.Session = secret.Hash(l.access.Grant.ID + l.session.ID)[:sessionDigits]
	return nil
}

// joinSession counts the leg in the session with the bundle, which outlasts any with its server.
func (l *leg) joinSession(id string) refusal {
	session := l.bundleSession
	if l.link != nil {
		session = l.link.session
	}
	switch {
	case session != nil:
		session.renew(l.ctx)
		l.record.Session = session.hash()[:sessionDigits]
	case id != "":
		return unknownSession{}
	}
	return nil
}

func (l *leg) unseal(sealed string) error {
	box, whole := strings.CutPrefix(sealed, sealedWhole)
	content, err := l.gateway.Ring.Open(l.ctx, l.sessionPurpose(whole), secret.Box(box))
	if err != nil || !whole {
		l.session.ID = string(content)
		return err
	}
	return json.Unmarshal(content, &l.session)
}

// sealSession keeps the seal of an unchanged session: the Go SDK fails on a second spelling.
// Through a link, the agent is told nothing of it.
func (l *leg) sealSession(session relay.Session) (_ string, err error) {
	switch {
	case l.link != nil && l.message.IsHandshake():
		l.sealed, err = l.seal(session)
		return "", err
	case l.link != nil:
		return "", nil
	case session.ID == l.session.ID:
		return l.in.Header.Get(mcp.HeaderSession), nil
	}
	sealed, err := l.seal(session)
	if err != nil {
		l.logFault("sealing a session", err)
	}
	return sealed, err
}

func (l *leg) seal(session relay.Session) (string, error) {
	if session == (relay.Session{ID: session.ID}) {
		box, err := l.gateway.Ring.Seal(l.ctx, l.sessionPurpose(false), []byte(session.ID))
		return string(box), err
	}
	content, err := json.Marshal(session)
	if err != nil {
		return "", err
	}
	box, err := l.gateway.Ring.Seal(l.ctx, l.sessionPurpose(true), content)
	return sealedWhole + string(box), err
}

// sessionPurpose binds a session's id to the grant and the upstream account that opened it, and
// its cookie to the origin that set it.
func (l *leg) sessionPurpose(whole bool) string {
	purpose := "session/" + l.access.Tenant.ID + "/" + l.access.Server.ID + "/" + l.access.Grant.ID + l.gateway.accountOf(l.access)
	if whole {
		purpose += "/" + l.access.Server.Origin + "/"
	}
	return purpose
}
