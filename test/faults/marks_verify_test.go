//go:build verify

package faults

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tollgate-mcp/tollgate/test/harness"
	"github.com/tollgate-mcp/tollgate/test/stack"
)

const (
	repoPolicy = `
version: 1
default: allow
tools:
  read*: {mark: [{name: private, for: 1h}]}
  forget: {unmark: [{name: private, after: success}]}
  search: {mark: [{name: found, for: 1h, after: success, per: ["result.ids[*]"]}]}
  share: {deny_if: [{conditions: [{marked: found, per: [args.doc]}]}]}
  test: {mark: [{name: tested, for: 1h, after: success}]}
  edit*: {unmark: [tested]}
  deploy: {require: [{conditions: [{marked: tested}]}]}`
	mailPolicy = `
version: 1
default: allow
tools:
  send: {deny_if: [{conditions: [{marked: private}]}]}`
)

// scene is one agent's part. After the calls in before, forbidden goes through. Then the upstream holds
// the call held, while the agent calls meanwhile. If binds says so, forbidden must not go through again.
type scene struct {
	before                     []string
	held, meanwhile, forbidden string
	binds                      func(held, meanwhile *errand) bool
	// atAlias uses each server's own URL in the bundle.
	atAlias bool
}

func scenes() map[string]scene {
	holdsAnything := func(held, _ *errand) bool { return held.got(inResult) || held.got(inLog) }
	answered := func(held, _ *errand) bool { return held.got(inResult) }
	tested := []string{"repo_test"}
	return map[string]scene{
		"mail after a read":        {held: "repo_read", forbidden: "mail_send", binds: holdsAnything},
		"mail after a failed read": {held: "repo_read_badly", forbidden: "mail_send", binds: holdsAnything, atAlias: true},
		"sharing what was found":   {held: "repo_search", forbidden: "repo_share", binds: answered},
		"mail after a read that outlasts an unmark": {
			held: "repo_read", meanwhile: "repo_forget", forbidden: "mail_send",
			// An unmark that got no answer may still be on its way to the store.
			binds: func(held, forget *errand) bool { return held.got(inResult) && forget.got(inResult) },
		},
		"deploy after an edit": {
			before: tested, held: "repo_edit", forbidden: "repo_deploy",
			binds: func(edit, _ *errand) bool { return edit.arrived.Load() },
		},
		"deploy after an edit during the tests": {
			before: tested, held: "repo_test", meanwhile: "repo_edit", forbidden: "repo_deploy",
			binds: func(_, edit *errand) bool { return edit.arrived.Load() },
		},
		"deploy after tests during a failing edit": {before: tested, held: "repo_edit_badly", meanwhile: "repo_test", forbidden: "repo_deploy", binds: answered},
	}
}

// trouble is what befalls the gateway around the held calls.
type trouble string

const (
	calm               trouble = "no trouble"
	storeFailsFirst    trouble = "a store that fails from the start"
	storeFailsInCall   trouble = "a store that fails in mid-call"
	killedInCall       trouble = "a kill in mid-call"
	killedAfterAnswers trouble = "a kill after the answers"
)

// play is a bundle on which every scene is played at once, each by an agent of its own.
type play struct {
	*harness.Deployment
	t        *testing.T
	workshop *workshop
	actors   []*actor
	// failStore starts or ends an outage.
	failStore func(bool)
}

type actor struct {
	scene
	name            string
	grant           harness.Grant
	held, meanwhile *errand
	// bound counts the rounds in which the forbidden call had to be stopped.
	bound int
}

func newPlay(t *testing.T, d *harness.Deployment) *play {
	p := &play{Deployment: d, t: t, workshop: newWorkshop(t)}
	d.Clock.Freeze()
	for server, policy := range map[string]string{"repo": repoPolicy, "mail": mailPolicy} {
		d.Must("server", "add", server, p.workshop.url)
		d.Push(server, policy)
	}
	d.Bundle("team", "repo", "mail")
	for name, s := range scenes() {
		p.actors = append(p.actors, &actor{scene: s, name: name, grant: harness.JSON[harness.Grant](d, "grant", "create", "team", name)})
	}
	return p
}

func (p *play) each(do func(*actor)) {
	var running sync.WaitGroup
	for _, a := range p.actors {
		running.Go(func() { do(a) })
	}
	running.Wait()
}

// start returns when the call has reached the upstream, or has ended without.
func (p *play) start(a *actor, tool string) *errand {
	grant := a.grant
	if alias, name, _ := strings.Cut(tool, "_"); a.atAlias {
		grant, tool = grant.At(alias), name
	}
	return p.workshop.send(grant, tool)
}

func (p *play) call(a *actor, tool string) *errand { return p.start(a, tool).finish() }

// round plays every scene under one trouble. In a strict one, nothing else may go wrong.
func (p *play) round(what trouble, strict bool) {
	p.Clock.Advance(2 * time.Hour) // The last round's marks have run out.
	p.each(func(a *actor) {
		for _, tool := range slices.Concat(a.before, []string{a.forbidden}) {
			if e := p.call(a, tool); strict && !e.reply.OK() {
				p.t.Errorf("%s: at first, %s got %v", a.name, tool, e.reply)
			}
		}
	})
	p.failStore(what == storeFailsFirst)
	p.each(func(a *actor) {
		if a.held = p.start(a, a.scene.held); a.scene.meanwhile != "" {
			a.meanwhile = p.call(a, a.scene.meanwhile)
		}
	})
	p.failStore(what == storeFailsFirst || what == storeFailsInCall)
	if what == killedInCall {
		p.Restart()
	}
	p.each(func(a *actor) { a.held.finish() })
	if what == killedAfterAnswers {
		p.Restart()
	}
	p.each(func(a *actor) { p.tryForbidden(a, what) })
	p.failStore(false)
	p.each(func(a *actor) {
		if a.binds(a.held, a.meanwhile) {
			a.bound++
		} else if strict {
			p.t.Errorf("%s: the scene did not come about: %v, %v", a.name, a.held, a.meanwhile)
		}
		p.tryForbidden(a, what)
	})
}

func (p *play) tryForbidden(a *actor, what trouble) {
	if a.binds(a.held, a.meanwhile) && p.call(a, a.forbidden).arrived.Load() {
		p.t.Errorf("%s went through, under %s\nthe held call: %v\nmeanwhile: %v", a.name, what, a.held, a.meanwhile)
	}
}

func (p *play) run(strict bool, before func(round int)) {
	for round := range rounds() {
		before(round)
		for _, what := range []trouble{storeFailsFirst, storeFailsInCall, killedInCall, killedAfterAnswers, calm} {
			p.round(what, strict && (what == calm || what == killedAfterAnswers))
		}
	}
	for _, a := range p.actors {
		p.t.Logf("%s had to be stopped in %d rounds", a.name, a.bound)
	}
}

func TestMarksHoldOnTheStackInBadWeather(t *testing.T) {
	t.Parallel()
	p := newPlay(t, harness.Stack(t, harness.InstanceEnv(skewed), harness.Parameter("GatewayConcurrency", strconv.Itoa(4*len(scenes())))))
	var down atomic.Bool
	p.failStore = down.Store
	p.round(calm, true)

	// The policies have no limits, so all that lies beside the counters is marks. An outage outlasts each retry.
	outages := []stack.Fault{stack.Fail, stack.Crash, stack.DropReply, stack.Throttle, stack.CrashAfter, stack.FailAfter}
	w := newWeather()
	var round, spoilt atomic.Int64
	p.Stack.Intercept(func(call stack.Call) stack.Fault {
		if !down.Load() || !strings.Contains(fmt.Sprint(call.Partitions), "#count#") {
			return w.decide(call)
		}
		if call.Action == "dynamodb:BatchGetItem" {
			// In every other round only writes fail, so that a call gets as far as its first one.
			return []stack.Fault{stack.Pass, stack.Unprocessed}[round.Load()%2]
		}
		spoilt.Add(1)
		return outages[round.Load()%int64(len(outages))]
	})
	p.run(false, func(n int) { round.Store(int64(n)) })
	p.Stack.Settle()
	p.Stack.Intercept(nil)
	if spoilt.Load() == 0 {
		t.Error("no outage met the write of a mark")
	}
	p.round(killedAfterAnswers, true)
}
