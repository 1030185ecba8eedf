package match

import (
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules/work"
)

func draw(random *rand.Rand, most int, parts ...string) string {
	var text strings.Builder
	for range random.IntN(most + 1) {
		text.WriteString(parts[random.IntN(len(parts))])
	}
	return text.String()
}

// agree holds an expression to Go's verdicts and matches: compiled or not, step by step and from the memo.
func agree(t *testing.T, expression string, texts ...string) (matches int) {
	t.Helper()
	want, wantErr := regexp.Compile(expression)
	re, err := NewRegexp(expression, MaxSize)
	if re.Size() > MaxSize {
		return 0
	}
	if (err == nil) != (wantErr == nil) {
		t.Fatalf("%q: got %v, want %v", expression, err, wantErr)
	}
	if err != nil {
		return 0
	}
	if got := len(re.program.Inst) * instructionSize; got > re.Size() {
		t.Fatalf("%q takes %d bytes, and its size is %d", expression, got, re.Size())
	}
	lazy, _ := NewRegexp(expression, 0)
	var remembering, compiling Machine
	remembering.load(re, new(work.Meter))
	remembering.steps = patience + 1
	for _, text := range texts {
		var meter work.Meter
		got := [...]bool{new(Machine).Regexp(re, text, &meter), remembering.Regexp(re, text, &meter), compiling.Regexp(lazy, text, &meter)}
		w := want.MatchString(text)
		if !meter.Stopped() && got != [...]bool{w, w, w} {
			t.Fatalf("%q on %.200q: got %v, want %t", expression, text, got, w)
		}
		var spans [][]int
		remembering.Spans(re, text, &meter, func(start, end int) bool {
			spans = append(spans, []int{start, end})
			return true
		})
		wantSpans := slices.DeleteFunc(want.FindAllStringIndex(text, -1), func(span []int) bool { return span[0] == span[1] })
		if !meter.Stopped() && !slices.EqualFunc(spans, wantSpans, slices.Equal) {
			t.Fatalf("%q on %.200q: got %v, want %v", expression, text, spans, wantSpans)
		}
		if w {
			matches++
		}
	}
	return matches
}

func TestVerdictsAreThoseOfGosRegexp(t *testing.T) {
	random, matches := rand.New(rand.NewPCG(1, 2)), 0
	for range 6000 {
		expression := draw(random, 1, "(?i)", "(?m)", "(?s)", "(?U)") + draw(random, 7,
			"a", "b", "k", "é", "ab", ".", `\n`, " ", "^", "$", `\b`, `\B`, `\A`, `\z`, "*", "+", "?", "*?", "{2}", "{0,2}", "{2,}", "{0}", "|",
			"(a|b)", "(?:ab|)", "(a*)", "(^|b)", `(\b|$)`, "[^a]", "[a-k]", `\w`, `\W`, `\p{Greek}`, `[^\x00-\x{10FFFF}]`, `\x{FFFD}`, "(", ")")
		texts := make([]string, 12)
		for i := range texts {
			texts[i] = draw(random, 6, "a", "a", "b", "A", "K", "\u212a", "é", "É", "σ", " ", "\n", "\x00", "\xff")
		}
		texts[0] = strings.Repeat(texts[0], 100) + texts[1]
		matches += agree(t, expression, texts...)
	}
	if matches < 5000 {
		t.Errorf("%d matches prove little", matches)
	}
}

func TestAFullMemoChangesNoVerdict(t *testing.T) {
	noise := "c" + draw(rand.New(rand.NewPCG(1, 1)), 100_000, "a", "b", "é")
	const expression = `^c.*a[abé]{16}c$`
	if agree(t, expression, noise+"a"+strings.Repeat("b", 16)+"c", noise+strings.Repeat("b", 17)+"c") != 1 {
		t.Error("one of the two should match")
	}
	// Here the memo fills slowly, and stays worth its price.
	sparse := "c" + draw(rand.New(rand.NewPCG(1, 1)), 60_000, "a", "b", "a", "b", "a", "b", "é", strings.Repeat("b", 60))
	if agree(t, expression, sparse+"a"+strings.Repeat("b", 16)+"c", sparse+strings.Repeat("b", 17)+"c") != 1 {
		t.Error("one of the two should match")
	}
	re, _ := NewRegexp(expression, MaxSize)
	var m Machine
	var meter work.Meter
	m.Regexp(re, noise, &meter)
	if !m.forgetful || m.memo.size > maxMemo+1024 || meter.Stopped() {
		t.Errorf("after %d steps and %d units the memo holds %d bytes", m.steps, meter.Spent(), m.memo.size)
	}
}

func TestABatchMayEndWithinACharacter(t *testing.T) {
	for shift := range 3 {
		if agree(t, `^a*語+x$`, strings.Repeat("a", shift)+strings.Repeat("語", batch)+"x") != 1 {
			t.Error("it should match")
		}
	}
}

func FuzzRegexp(f *testing.F) {
	f.Add(`(?i)\b(drop|truncate)\b`, "a DROP b")
	f.Add(`(?m)^\w{1,3}@é$`, "x\nab@é\n")
	f.Fuzz(func(t *testing.T, expression, text string) {
		if len(expression) < 60 && len(text) < 1000 {
			agree(t, expression, text, text+text)
		}
	})
}

func TestWhatIsDearToReadIsNotRead(t *testing.T) {
	for name, expression := range map[string]string{
		"Unicode classes": "[" + strings.Repeat(`\pL`, 2000) + "]",
		"folded ranges":   "(?si)" + strings.Repeat(`[B-\x{1e942}]`, 100),
		"literal ranges":  "(?i)" + strings.Repeat("[B-\U0001e942]", 100),
		"length":          "[" + strings.Repeat("[:", 100_000),
	} {
		// The parser would find the last bracket.
		if re, err := NewRegexp(expression+"(", MaxSize); err != nil || re.Size() <= MaxSize {
			t.Errorf("%s: size %d, %v", name, re.Size(), err)
		}
	}
}

func TestAnExpressionTooLargeToCompileJudgesOnlyWhatIsTooShortForIt(t *testing.T) {
	re, err := NewRegexp("(?:"+strings.Repeat("ab", 1500)+"){1000}", MaxSize)
	if err != nil || re.program != nil || re.Held() > 1<<20 {
		t.Fatalf("it holds %d bytes, %v", re.Held(), err)
	}
	var meter work.Meter
	if new(Machine).Regexp(re, "hello", &meter) || meter.Stopped() {
		t.Error("a short text was not judged")
	}
	if new(Machine).Regexp(re, strings.Repeat("ab", 2_000_000), &meter); !meter.Exhausted() {
		t.Error("a long text was judged")
	}
}

func TestAGlobsChoicesAreCounted(t *testing.T) {
	for text, want := range map[string]int{
		"a,b": 1, "{a,b}/{c,d,e}": 6, "{a,{b,c},}": 4, "{[,}],b}[{]": 2, "[]{]{a,a},{a,a}[]}]": 8, strings.Repeat("{a,a}", 23): 1 << 23,
		strings.Repeat("{a,a}", 200): work.Max + 1,
	} {
		if g := NewGlob(text); g.choices != want || g.TooLarge() != (want > maxChoices) {
			t.Errorf("%.30s: got %d, want %d", text, g.choices, want)
		}
	}
}

func TestAGlobWithTooManyChoicesJudgesOnlyWhatIsUnlikeIt(t *testing.T) {
	g := NewGlob("/" + strings.Repeat("{a,a}", 23) + "?[0-9]")
	var meter work.Meter
	if new(Machine).Glob(g, "/"+strings.Repeat("a", 24), &meter) || meter.Stopped() || meter.Spent() > work.Stride {
		t.Errorf("an unlike path cost %d units", meter.Spent())
	}
	if new(Machine).Glob(g, "/"+strings.Repeat("a", 25), &meter); !meter.Exhausted() {
		t.Error("eight million choices were tried")
	}
}

func TestAnOutlineAndAClueMatchAllThatTheirGlobDoes(t *testing.T) {
	random, matches := rand.New(rand.NewPCG(3, 4)), 0
	for range 4000 {
		glob := draw(random, 6, "a", "é", ".", "/", "*", "**", "/**", "**/", "?", "[!a]", "[a,}]", "{a,/}", "{,*}", "{", ",", "}")
		if !ValidGlob(glob) {
			continue
		}
		if _, err := syntax.Parse(outline(glob), syntax.Perl); err != nil {
			t.Fatalf("%s: %v", glob, err)
		}
		re := regexp.MustCompile(outline(glob))
		for range 20 {
			if path := draw(random, 4, "a", "é", ".", "/", ","); matchGlob(glob, path) {
				if matches++; !re.MatchString(path) {
					t.Fatalf("%s matches %q, and %s does not", glob, path, re)
				}
				if !new(Machine).Glob(NewGlob(glob), path, new(work.Meter)) {
					t.Fatalf("%s matches %q, which lacks the clue %q", glob, path, clue(glob))
				}
			}
		}
	}
	if matches < 2000 {
		t.Errorf("%d matches prove little", matches)
	}
}
