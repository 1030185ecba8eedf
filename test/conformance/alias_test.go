//go:build verify

package conformance

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"strings"
)

// addingAlias stands before a bundle's own URL, because the suite knows its server's tools,
// prompts and resources by name. It changes nothing else, so what fails behind it is the gateway's fault.
func addingAlias(alias string, next http.Handler) http.Handler {
	name, uri := alias+"_", "mcp+"+alias+"+"
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var m struct {
			Params struct {
				Name, URI string
				Ref       struct{ Name, URI string }
			}
		}
		_ = json.Unmarshal(body, &m) // What cannot be read names nothing.
		for _, named := range [][3]string{{"name", name, m.Params.Name + m.Params.Ref.Name}, {"uri", uri, m.Params.URI + m.Params.Ref.URI}} {
			if key, prefix, own := named[0], named[1], named[2]; own != "" {
				body = bytes.Replace(body, []byte(`"`+key+`":"`+own+`"`), []byte(`"`+key+`":"`+prefix+own+`"`), 1)
				prefixHeader(r.Header, prefix)
			}
		}
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		next.ServeHTTP(&withoutAlias{ResponseWriter: w, replacer: strings.NewReplacer(`"`+name, `"`, uri, "")}, r)
	})
}

func prefixHeader(h http.Header, prefix string) {
	value := h.Get("Mcp-Name")
	if encoded, ok := strings.CutPrefix(value, "=?base64?"); ok {
		text, _ := base64.StdEncoding.DecodeString(strings.TrimSuffix(encoded, "?="))
		h.Set("Mcp-Name", "=?base64?"+base64.StdEncoding.EncodeToString(append([]byte(prefix), text...))+"?=")
	} else if value != "" {
		h.Set("Mcp-Name", prefix+value)
	}
}

// withoutAlias holds back the end of what is written while that may be part of an alias.
type withoutAlias struct {
	http.ResponseWriter
	replacer *strings.Replacer
	held     string
}

func (w *withoutAlias) WriteHeader(status int) {
	w.Header().Del("Content-Length")
	w.ResponseWriter.WriteHeader(status)
}

func (w *withoutAlias) Write(p []byte) (int, error) {
	text := w.held + string(p)
	end := strings.LastIndexAny(text, "}\n") + 1
	w.held = text[end:]
	_, err := w.replacer.WriteString(w.ResponseWriter, text[:end])
	return len(p), err
}

func (w *withoutAlias) Unwrap() http.ResponseWriter { return w.ResponseWriter }
