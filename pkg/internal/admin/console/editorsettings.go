package console

import "github.com/tollgate-mcp/tollgate/pkg/internal/lang/form"

// setting is a field for the whole policy. Seen is what it showed before it was changed.
type setting struct{ Value, Seen, Mistake string }

// applySettings leaves each setting as the text has it, or as it was typed if the text cannot say.
func (e *editor) applySettings(req *request) {
	e.Default = e.applySetting(req, "default", (*form.Form).SetDefault)
	e.Mode = e.applySetting(req, "mode", (*form.Form).SetMode)
	e.Record = e.applySetting(req, "record", (*form.Form).SetRecord)
	e.Rate = e.applySetting(req, "rate", (*form.Form).SetRate)
	e.Slides = e.applySetting(req, "slides", func(f *form.Form, ticked string) (*form.Form, error) { return f.SetRateSlides(ticked != "") })
	if e.Form == nil {
		return
	}
	e.Default.follow(map[bool]string{true: "allow", false: "deny"}[e.Form.DefaultAllow()])
	e.Mode.follow(map[bool]string{true: "shadow", false: "enforce"}[e.Form.Policy.Shadow()])
	e.Rate.follow(e.Form.Rate())
	e.Slides.follow(map[bool]string{true: "on"}[e.Form.RateSlides()])
	if e.Form.Records(e.Record.Value) {
		e.Record.follow(e.Record.Value)
	} else {
		e.Record.follow(e.Form.Record())
	}
}

func (e *editor) applySetting(req *request, name string, set func(*form.Form, string) (*form.Form, error)) setting {
	s := setting{Value: req.Posted(name), Seen: req.Posted(name + seenSuffix)}
	if e.Form == nil || s.Value == s.Seen {
		return s
	}
	if err := e.edit(req, func(f *form.Form) (*form.Form, error) { return set(f, s.Value) }); err != nil {
		s.Mistake = e.explain(err)
	}
	return s
}

func (s *setting) follow(value string) {
	if s.Mistake == "" {
		s.Value, s.Seen = value, value
	}
}
