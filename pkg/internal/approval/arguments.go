package approval

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/secret"
	"github.com/tollgate-mcp/tollgate/pkg/internal/state/store"
)

// canonical returns arguments with sorted keys, no white space and one spelling
// for each string. Numbers stay as written, and so does the order of keys if it
// could change what a server reads. Nil stands for {}.
func canonical(arguments []byte) (jsontext.Value, error) {
	if len(arguments) == 0 {
		return jsontext.Value("{}"), nil
	}
	value := jsontext.Value(bytes.Clone(arguments))
	err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false), jsontext.ReorderRawObjects(!hasAmbiguousKeys(arguments)))
	return value, err
}

// hasAmbiguousKeys reports whether an object has two keys that a lenient parser
// takes for one, such as "amount" and "Amount". Their order then chooses the value.
func hasAmbiguousKeys(arguments []byte) bool {
	var open []map[string]bool
	for decoder := jsontext.NewDecoder(bytes.NewReader(arguments)); ; {
		token, err := decoder.ReadToken()
		if err != nil {
			return false
		}
		switch within, read := decoder.StackIndex(decoder.StackDepth()); {
		case token.Kind() == '{':
			open = append(open, map[string]bool{})
		case token.Kind() == '}':
			open = open[:len(open)-1]
		case within == '{' && read%2 == 1:
			keys, key := open[len(open)-1], folded(token.String())
			if keys[key] {
				return true
			}
			keys[key] = true
		}
	}
}

// folded is a key to a parser that stops at a NUL, and ignores case, space and
// what does not show.
func folded(key string) string {
	key, _, _ = strings.Cut(key, "\x00")
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || plain.Hidden(r) {
			return -1
		}
		return unicode.ToLower(unicode.ToUpper(r))
	}, key)
}

// digest names a call within one grant's queue. It is keyed, or whoever reads
// the store could find small arguments by trying them.
func digest(key []byte, tool string, arguments jsontext.Value) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(append(fmt.Appendf(nil, "%d:%s", len(tool), tool), arguments...))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

// Content is the part of an approval that is stored encrypted.
type Content struct {
	// Why is the policy's message, which may quote an argument.
	Why       string         `json:"why"`
	Arguments jsontext.Value `json:"arguments"`
}

func (st Store) contentPurpose(r Ref) string { return "approval/" + st.Tenant + "/" + r.ID }

func (st Store) putContent(ctx context.Context, r Ref, content Content, expires time.Time) error {
	body, err := json.Marshal(content, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	box, err := st.Ring.Seal(ctx, st.contentPurpose(r), body)
	if err != nil {
		return err
	}
	_, err = st.Docs.Put(ctx, store.Doc{Key: st.contentKey(r), Body: []byte(box), Expires: expires})
	return err
}

// Content returns an approval's arguments, or nothing once its server is removed.
func (st Store) Content(ctx context.Context, f Facts) (content Content, err error) {
	docs, err := st.Docs.Get(ctx, st.contentKey(f.ref()))
	if err != nil || docs[0].Rev == store.Absent {
		return content, err
	}
	body, err := st.Ring.Open(ctx, st.contentPurpose(f.ref()), secret.Box(docs[0].Body))
	if err == nil {
		err = json.Unmarshal(body, &content)
	}
	if err != nil {
		return Content{}, fmt.Errorf("opening the arguments of approval %s: %w", f.ID, err)
	}
	return content, nil
}

// Readable returns arguments whole, for a person: indented, and with every
// character that does not show as itself written as its escape. It is the same
// JSON. Arguments that indenting would bloat stay on one line.
func Readable(arguments []byte) string {
	value := jsontext.Value(bytes.Clone(arguments))
	if value.Indent(jsontext.WithIndent("  "), jsontext.PreserveRawStrings(false)) != nil || len(value) > 4*MaxArguments {
		value = arguments
	}
	var text strings.Builder
	for _, r := range plain.Text(string(value)) {
		// Beyond what steers a terminal: odd spaces, and selectors that can carry unseen text.
		if r < unicode.MaxASCII || unicode.IsPrint(r) && !unicode.Is(unicode.Variation_Selector, r) {
			text.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&text, `\u%04x`, unit)
		}
	}
	return text.String()
}
