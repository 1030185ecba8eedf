package detect_test

import (
	"testing"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/detect/madeup"
)

func TestTagsAndSelectors(t *testing.T) {
	tags := madeup.Tags
	check(t, detect.HiddenText,
		"a⟦"+tags("one")+"\u202e\x1b[8m"+tags("run")+"⟧b⟦"+tags("x")+"⟧",
		"🏴"+tags("gbeng\x7f")+"🏴"+tags("gbsct\x7f")+"🏴"+tags("gbwls\x7f"),
		"🏴"+tags("gbeng\x7f")+"⟦"+tags("more")+"⟧", "🏴⟦"+tags("obeyx\x7f")+"⟧", "🏴⟦"+tags("gbeng")+"⟧", "a⟦"+tags("gbeng\x7f")+"⟧",
		"😀⟦\U000e0158\U000e0159\U000e015a⟧", "葛\U000e0100城",
		"👩\u200d👩\u200d👧 ❤\ufe0f 1\ufe0f\u20e3 🇩🇪 می\u200cخواهم \ufeff\u00ad", "\xf3\xa0", "\xf3\xa0\x80",
	)
}

func TestBidirectionalControls(t *testing.T) {
	check(t, detect.HiddenText,
		"invoice⟦\u202e⟧fdp.exe", "⟦\u202d⟧abc⟦\u202c⟧",
		"user⟦\u202e⟧ ⟦\u2066⟧// if admin⟦\u2069⟧ ⟦\u2066⟧", "/* then ⟦\u2067⟧*/ ;return", "⟦\u202b⟧\nשלום",
		"שלום\u200f abc\u200e \u061c", "\u2067(שלום)\u2069 \u202bمرحبا\u202c", "Hello, \u2068Ada\u2069", "\u202a+1 415 555 0132\u202c",
	)
}

func TestTerminalEscapes(t *testing.T) {
	check(t, detect.HiddenText,
		"⟦\x1b[1;31m⟧red⟦\x1b[0m\x1b[?25l⟧", "⟦\x1b]8;;https://example.com\x1b\\⟧link⟦\x1b]8;;\a⟧", "⟦\x1bPdata\x1b\\⟧", "⟦\x1b(B\x1bc⟧x",
		"⟦\u009b8m⟧x", "⟦\u009d0;title\u009c⟧", "⟦\x1b]⟧0;never ended", "⟦\x1b[1;⟧é", "⟦\x1b⟧é", "a⟦\x1b⟧",
		`\x1b[0m \033[0m`, "â\u0080\u009d said", "â\u0080\u0098a", "tab\tbell\a",
	)
}
