package console

import (
	"time"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/problem"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/timetext"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/account"
)

// learning is the page that offers a learnt policy to the editor.
type learning struct {
	holder
	Learnt *client.LearntPolicy
	// Replaceable are the live versions of the policies that the calls' grants have.
	Replaceable []client.Policy
	// Trouble says why nothing was learnt.
	Trouble string
}

func learnPage(req *request) error {
	if err := req.who.Need(account.PolicyManager); err != nil {
		return err
	}
	h, err := req.holder(req.server())
	if err != nil {
		return err
	}
	page := learning{holder: h}
	if req.in.URL.Query().Has("since") {
		err = page.learn(req)
	}
	if problem.Invalid.Is(err) {
		page.Trouble, err = err.Error(), nil
	}
	if err != nil {
		return err
	}
	return show(req, "learn", "Learn a policy", page)
}

func (l *learning) learn(req *request) error {
	since, err := readMoment("since", req.Query("since"))
	if err != nil {
		return err
	}
	until, err := readMoment("until", req.Query("until"))
	if err != nil {
		return err
	}
	in := client.LearnRequest{Grant: req.Query("grant")}
	in.Since, in.Until = timetext.Between(since, until, req.now)
	learnt, err := req.learnWhole(l.Name, in)
	if err != nil {
		return err
	}
	for _, name := range learnt.Policies {
		live, err := req.svc.PolicyRemains(req.ctx, req.who, l.Name, name, 0)
		if err != nil {
			return err
		}
		l.Replaceable = append(l.Replaceable, live.Policy)
	}
	l.Learnt = &learnt
	return nil
}

// learnWhole does the work of a few requests. A policy from part of the period would refuse the rest.
func (req *request) learnWhole(server string, in client.LearnRequest) (learnt client.LearntPolicy, err error) {
	const rounds, patience = 8, 10 * time.Second
	began := time.Now()
	for range rounds {
		if learnt, err = req.svc.LearnPolicy(req.ctx, req.who, server, in); err != nil || learnt.Next == "" {
			return learnt, err
		}
		if time.Since(began) > patience {
			break
		}
		in.Cursor = learnt.Next
	}
	return learnt, problem.Field("since", "that period has more calls than one page can read; choose a shorter one or a single grant, or use the command line, which has no such bound")
}
