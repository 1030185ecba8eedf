package policy_test

import (
	"encoding/json"
	"math/big"
	"regexp"
	"slices"
	"strings"
)

// This file is a naive second implementation of the language. It shares no code
// with the evaluator, and treats what cannot be judged as "either answer": a
// predicate may be ignored only if no choice of answers makes it matter.

type (
	modelPolicy struct {
		Version  string               `json:"version"`
		Default  string               `json:"default"`
		Record   []string             `json:"record,omitempty"`
		Hide     []string             `json:"hide,omitempty"`
		AllTools modelRule            `json:"all_tools"`
		Tools    map[string]modelRule `json:"tools"`
	}
	modelRule struct {
		Action    string           `json:"action,omitempty"`
		Except    []string         `json:"except,omitempty"`
		Require   []modelPredicate `json:"require,omitempty"`
		DenyIf    []modelPredicate `json:"deny_if,omitempty"`
		ApproveIf []modelPredicate `json:"approve_if,omitempty"`
		Limits    []modelLimit     `json:"limits,omitempty"`
	}
	modelPredicate struct {
		When       []modelCondition `json:"when,omitempty"`
		Conditions []modelCondition `json:"conditions"`
	}
	modelCondition struct {
		Any        []modelCondition `json:"any,omitempty"`
		Path       string           `json:"path,omitempty"`
		Op         string           `json:"op,omitempty"`
		Value      json.RawMessage  `json:"value,omitempty"`
		IgnoreCase bool             `json:"ignore_case,omitempty"`
		IfAbsent   *bool            `json:"if_absent,omitempty"`
	}
	modelLimit struct {
		Counter    string           `json:"counter"`
		Window     string           `json:"window"`
		Max        int              `json:"max"`
		Scope      string           `json:"scope"`
		From       string           `json:"increment_from,omitempty"`
		Conditions []modelCondition `json:"conditions,omitempty"`
	}
)

// possible says which answers a question could have.
type possible struct{ yes, no bool }

func surely(b bool) possible               { return possible{b, !b} }
func either() possible                     { return possible{true, true} }
func (p possible) not() possible           { return possible{p.no, p.yes} }
func (p possible) and(q possible) possible { return possible{p.yes && q.yes, p.no || q.no} }
func (p possible) or(q possible) possible  { return p.not().and(q.not()).not() }

// unreadable stands for the value at a path that leads through a wrong type or case.
type unreadable struct{}

func decode(text []byte) (v any) {
	dec := json.NewDecoder(strings.NewReader(string(text)))
	dec.UseNumber()
	_ = dec.Decode(&v)
	return v
}

func lookup(v any, steps []string) []any {
	if v == nil || len(steps) == 0 {
		return []any{v}
	}
	if list, ok := v.([]any); ok && steps[0] == "*" {
		if len(list) == 0 {
			return []any{nil}
		}
		var all []any
		for _, item := range list {
			all = append(all, lookup(item, steps[1:])...)
		}
		return all
	}
	object, ok := v.(map[string]any)
	if _, shouted := object[strings.ToUpper(steps[0])]; !ok || steps[0] == "*" || shouted {
		return []any{unreadable{}}
	}
	return lookup(object[steps[0]], steps[1:])
}

func at(args any, path string) []any {
	return lookup(args, strings.Split(strings.ReplaceAll(path, "[*]", ".*"), ".")[1:])
}

func rational(v any) *big.Rat {
	text, _ := v.(json.Number)
	if s, ok := v.(string); ok && !strings.ContainsAny(s, "abexABX/") {
		text = json.Number(s)
	}
	r, _ := new(big.Rat).SetString(string(text))
	return r
}

func (c modelCondition) equal(v, want any) possible {
	s, isText := v.(string)
	b, isBool := v.(bool)
	switch want := want.(type) {
	case string:
		if isText {
			return surely(s == want || c.IgnoreCase && strings.EqualFold(s, want))
		}
	case bool:
		if isBool {
			return surely(b == want)
		}
	default:
		if n := rational(v); n != nil {
			return surely(n.Cmp(rational(want)) == 0)
		}
	}
	return either()
}

func (c modelCondition) present(op string, v, want any) possible {
	s, isText := v.(string)
	list, isList := v.([]any)
	wantText, _ := want.(string)
	wantList, _ := want.([]any)
	result := surely(false)
	switch n := rational(v); {
	case op == "exists":
		return surely(want == true)
	case op == "eq":
		return c.equal(v, want)
	case op == "in":
		for _, item := range wantList {
			result = result.or(c.equal(v, item))
		}
	case op == "contains" && isList:
		for _, item := range list {
			if item != nil {
				result = result.or(c.equal(item, want))
			}
		}
	case op == "contains" && isText:
		return surely(strings.Contains(s, wantText))
	case op == "regex" && isText:
		return surely(regexp.MustCompile(wantText).MatchString(s))
	case op == "max_len" && (isText || isList):
		return surely(big.NewRat(int64(len(s)+len(list)), 1).Cmp(rational(want)) <= 0)
	case n != nil && slices.Contains([]string{"lt", "lte", "gt", "gte"}, op):
		sign := n.Cmp(rational(want))
		return surely(sign < 0 && op[0] == 'l' || sign > 0 && op[0] == 'g' || sign == 0 && len(op) == 3)
	default:
		return either()
	}
	return result
}

func (c modelCondition) one(v any, demanded bool) possible {
	op, negative := strings.CutPrefix(strings.Replace(c.Op, "neq", "not_eq", 1), "not_")
	_, lost := v.(unreadable)
	switch {
	case lost:
		return either()
	case v == nil && c.IfAbsent != nil:
		return surely(*c.IfAbsent)
	case v == nil:
		return surely(op == "exists" && string(c.Value) == "false" || negative && !demanded)
	case negative:
		return c.present(op, v, decode(c.Value)).not()
	default:
		return c.present(op, v, decode(c.Value))
	}
}

func holds(conditions []modelCondition, args any, demanded bool) possible {
	result := surely(true)
	for _, c := range conditions {
		some, every := surely(false), surely(true)
		for _, choice := range c.Any {
			some = some.or(holds([]modelCondition{choice}, args, demanded))
		}
		if c.Any == nil {
			for _, v := range at(args, c.Path) {
				some, every = some.or(c.one(v, demanded)), every.and(c.one(v, demanded))
			}
		}
		if demanded && c.Any == nil {
			some = every
		}
		result = result.and(some)
	}
	return result
}

func matches(pattern, name string) bool {
	if rest, star := strings.CutPrefix(pattern, "*"); star {
		return matches(rest, name) || name != "" && matches(pattern, name[1:])
	}
	return pattern == name || pattern != "" && name != "" && pattern[0] == name[0] && matches(pattern[1:], name[1:])
}

func (p modelPolicy) applicable(name string) (applies []modelRule, offered bool) {
	_, named := p.Tools[name]
	touches := func(pattern string) bool {
		return matches(pattern, name) || !named && matches(strings.ToLower(pattern), strings.ToLower(name))
	}
	offered = p.Default == "allow"
	for pattern, r := range p.Tools {
		if slices.Contains(r.Except, name) || !touches(pattern) {
			continue
		}
		if !matches(pattern, name) {
			return nil, false
		}
		if !named && r.Action != "" && slices.ContainsFunc(r.Except, touches) {
			return nil, false
		}
		empty := len(r.Except)+len(r.Require)+len(r.DenyIf)+len(r.ApproveIf)+len(r.Limits) == 0
		applies, offered = append(applies, r), offered || pattern == name || empty || r.Action != ""
	}
	if !slices.Contains(p.AllTools.Except, name) {
		applies = append(applies, p.AllTools)
	}
	return applies, offered && !slices.ContainsFunc(p.Hide, touches)
}

func (r modelRule) judge(args any) (denied, asked bool) {
	denied, asked = r.Action == "deny", r.Action == "require_approval"
	for _, p := range r.Require {
		denied = denied || holds(p.When, args, false).and(holds(p.Conditions, args, true).not()).yes
	}
	for _, p := range r.DenyIf {
		denied = denied || holds(slices.Concat(p.When, p.Conditions), args, false).yes
	}
	for _, p := range r.ApproveIf {
		result := holds(slices.Concat(p.When, p.Conditions), args, false)
		denied, asked = denied || result == either(), asked || result.yes
	}
	return denied, asked
}

func (l modelLimit) millionths(args any) (int64, bool) {
	if l.From == "" {
		return 1e6, true
	}
	sum := new(big.Rat)
	for _, v := range at(args, l.From) {
		n := rational(v)
		if n == nil || n.Sign() < 0 {
			return 0, false
		}
		sum.Add(sum, n)
	}
	sum.Mul(sum, big.NewRat(1e6, 1))
	whole := new(big.Int).Quo(sum.Num(), sum.Denom()).Int64()
	if !sum.IsInt() {
		whole++
	}
	return whole, true
}

// decide returns the effect, and the amount of each counter, for a call outside a session.
func (p modelPolicy) decide(name string, args any) (string, map[string]int64) {
	applies, offered := p.applicable(name)
	if !offered {
		return "deny", nil
	}
	effect, charges := "allow", map[string]int64{}
	for _, r := range applies {
		denied, asked := r.judge(args)
		if asked {
			effect = "approval"
		}
		for _, l := range r.Limits {
			if counted := holds(l.Conditions, args, false); counted.yes {
				amount, ok := l.millionths(args)
				key := l.Counter + strings.Replace(l.Scope, "session", "grant", 1) + l.Window
				denied, charges[key] = denied || counted.no || !ok, max(charges[key], amount)
			}
		}
		if denied {
			return "deny", nil
		}
	}
	return effect, charges
}
