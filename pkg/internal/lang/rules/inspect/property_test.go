package inspect

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

// piece is part of a text, and what a redaction has to make of it.
type piece struct{ given, want string }

func same(text string) []piece { return []piece{{text, text}} }

// planter writes JSON with values planted in it, and beside it the very bytes that are expected back.
type planter struct {
	*rand.Rand
	secrets []string
	keys    int
}

func (p *planter) pick(from ...string) string { return from[p.IntN(len(from))] }

func (p *planter) planted() piece {
	switch d := detect.Detector(p.IntN(len(detect.Names()) + 1)); d { //nolint:exhaustive,gosec // The rest are alike, and few.
	case detect.Secret, detect.PrivateKey:
		return piece{p.pick(p.secrets...), "[redacted:secret]"}
	case detect.HiddenText + 1:
		return piece{fmt.Sprintf("EMP-%06d", p.IntN(1e6)), "[redacted:own]"}
	default:
		return piece{madeup.Value(d), "[redacted:" + d.String() + "]"}
	}
}

func (p *planter) prose() (text []piece) {
	for range p.IntN(4) {
		text = append(text, same(p.pick("word", "é", "語", "😀", "a/b", "<b>", `say "so"`, `C:\dir`, "x=1")+p.pick(" ", "\n", "\t", ", "))...)
		if p.IntN(2) == 0 {
			text = slices.Concat(text, []piece{p.planted()}, same(p.pick(" ", "\n", "\r\n")))
		}
	}
	return text
}

// quote spells a text as some writer of JSON might.
func (p *planter) quote(text []piece) []piece {
	out, odd := same(`"`), p.pick("", "", "<>é語😀", "/", "Aa1@-+ \n")
	for _, part := range text {
		var given strings.Builder
		for _, r := range part.given {
			if !strings.ContainsRune(odd, r) {
				given.WriteString(unwrapped(string(r)))
				continue
			}
			for _, unit := range utf16.Encode([]rune{r}) {
				fmt.Fprintf(&given, `\u%04x`, unit)
			}
		}
		if part.given == part.want {
			out = append(out, same(given.String())...)
		} else {
			out = append(out, piece{given.String(), unwrapped(part.want)})
		}
	}
	return append(out, same(`"`)...)
}

func unwrapped(text string) string { return quoted(text)[1 : len(quoted(text))-1] }

func (p *planter) value(depth int) []piece {
	switch p.IntN(min(7, 3+2*depth)) {
	case 0:
		return same(p.pick("null", "true", "-1.50", "1e9", "1767225600000"))
	case 1:
		return []piece{{filled("CARD"), `"[redacted:card]"`}}
	case 2:
		return p.quote(p.prose())
	case 3, 4:
		return p.quote(p.container(depth - 1))
	}
	return p.container(depth - 1)
}

func (p *planter) container(depth int) []piece {
	brackets := p.pick("[]", "{}")
	text := same(brackets[:1])
	for i := range 1 + p.IntN(3) {
		text = append(text, same(strings.Repeat(",", min(i, 1))+p.pick("", " ", "\n  "))...)
		if p.keys++; brackets == "{}" {
			text = slices.Concat(text, p.quote(append(p.prose(), same(fmt.Sprint("k", p.keys))...)), same(p.pick(":", " : ")))
		}
		text = append(text, p.value(depth)...)
	}
	return append(text, same(brackets[1:])...)
}

func checkPlanted(t *testing.T, seed uint64) (planted int) {
	t.Helper()
	p := planter{Rand: rand.New(rand.NewPCG(seed, 0))}
	p.secrets = append(madeup.Secrets(p.Rand), madeup.Value(detect.PrivateKey))
	for i, secret := range p.secrets {
		p.secrets[i] = strings.TrimSpace(secret)
	}
	var given, want strings.Builder
	for _, part := range p.container(3) {
		given.WriteString(part.given)
		want.WriteString(part.want)
		planted += strings.Count(part.want, "[redacted:")
	}
	s := searching(`EMP-\d{6}`)
	s.Detectors &^= detect.Set(0).With(detect.PrivateKey)
	got, _ := redacted(t, s, resultOf(`"structuredContent":`+given.String()))
	if want := resultOf(`"structuredContent":` + want.String()); got != want || !jsontext.Value(got).IsValid() {
		t.Fatalf("seed %d:\ngiven %s\ngot   %s\nwant  %s", seed, given.String(), got, want)
	}
	return planted
}

func TestRedactionChangesThePlantedValuesAndNoOtherByte(t *testing.T) {
	planted := 0
	for seed := range uint64(1000) {
		planted += checkPlanted(t, seed)
	}
	if planted < 2000 {
		t.Errorf("%d values prove little", planted)
	}
}

func FuzzPlanted(f *testing.F) {
	f.Add(uint64(1))
	f.Fuzz(func(t *testing.T, seed uint64) { checkPlanted(t, seed) })
}

// marker takes the rest of a number too, and the quotes that are put round it.
var marker = regexp.MustCompile(`[-+.\w"\\]*\[redacted:[a-z_]+\](#\d+)?[-+.\w"\\]*`)

// FuzzRedaction plants a key between any two texts, which together may be JSON.
func FuzzRedaction(f *testing.F) {
	f.Add(`{"a":[1,"x\n`, `"],"ann@example.com":2}`)
	f.Add(`["{\"a\":\"`, `\"}", 12345]`)
	f.Add("C:\\new\x1b[0m", `\u00e9\ud83d`)
	f.Fuzz(func(t *testing.T, before, after string) {
		text := before + " " + madeup.AWSKey() + " " + after
		if !utf8.ValidString(text) || strings.Contains(text, "[redacted:") {
			return
		}
		s := searching(`3"?,?4`)
		data, _, err := s.Redact(Message{Data: []byte(`{"result":` + quoted(text) + `}`)})
		if s.Meter.Exhausted() {
			return
		}
		got, unquoting := jsontext.AppendUnquote(nil, bytes.TrimSuffix(bytes.TrimPrefix(data, []byte(`{"result":`)), []byte("}")))
		valid := func(text []byte) bool { return jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)) }
		if err != nil || unquoting != nil || bytes.Contains(got, []byte(madeup.AWSKey()[4:])) || valid([]byte(text)) && !valid(got) {
			t.Fatalf("%q became %q: %v, %v", text, data, err, unquoting)
		}
		// What is left between the markers is the text's own, in its order.
		for i, kept := range marker.Split(string(got), -1) {
			at := strings.Index(text, kept)
			if at < 0 || i == 0 && at > 0 {
				t.Fatalf("%q became %q", before+" … "+after, got)
			}
			text = text[at+len(kept):]
		}
	})
}
