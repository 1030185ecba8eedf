package signin

import (
	"context"
	"errors"
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/admin/control"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

const linkTime = 15 * time.Minute

func linkKey(code string) store.Key {
	return store.Key{Partition: store.System, Sort: "sign-in-link/" + secret.Hash(code)}
}

// NewLink makes a link that signs in as who, once.
func (s *Service) NewLink(ctx context.Context, who control.Caller) (client.SignInLink, error) {
	in, err := s.newSession(ctx, who)
	if err != nil {
		return client.SignInLink{}, err
	}
	code := secret.NewToken()
	it, err := store.Save(ctx, s.deployment.Store.Docs, store.Item[session]{Key: linkKey(code), Expires: s.control.Now().Add(linkTime), Value: in})
	return client.SignInLink{URL: who.Base() + "/console/enter?code=" + code, Expires: it.Expires}, err
}

// RedeemLink exchanges a link's code for a session.
func (s *Service) RedeemLink(ctx context.Context, code string) (Cookie, error) {
	it, err := store.Load[session](ctx, s.deployment.Store.Docs, linkKey(code))
	if err == nil && it.Exists() {
		err = s.deployment.Store.Docs.Delete(ctx, it.Key, it.Rev)
	}
	switch {
	case errors.Is(err, store.ErrConflict), err == nil && !it.Exists():
		return Cookie{}, problem.Advise(problem.Unauthenticated.Errorf("this link was used already or is more than %d minutes old", linkTime/time.Minute),
			"`tollgate console` makes a new one", "sign in with your token instead")
	case err != nil:
		return Cookie{}, err
	}
	return s.sealSession(ctx, it.Value)
}
