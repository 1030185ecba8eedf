package browser_test

import (
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

// visitor is a browser that runs no script.
type visitor struct {
	t      testing.TB
	root   string
	client *http.Client
}

func newVisitor(t testing.TB, deployment string) *visitor {
	jar, err := cookiejar.New(nil)
	if err != nil {
		t.Fatal(err)
	}
	return &visitor{t: t, root: deployment + "/console/", client: &http.Client{Jar: jar}}
}

func signedIn(t testing.TB, d *harness.Deployment, token string) *visitor {
	t.Helper()
	v := newVisitor(t, d.URL)
	v.get("").submit("token", "token", token).has("Overview")
	return v
}

type document struct {
	*visitor
	*http.Response
	source string
	tree   *html.Node
}

// get takes a whole address, or one below the console's root.
func (v *visitor) get(address string) *document {
	v.t.Helper()
	if !strings.HasPrefix(address, "http") {
		address = v.root + address
	}
	return v.send(http.MethodGet, address, nil)
}

func (v *visitor) send(method, address string, form url.Values, headers ...string) *document {
	v.t.Helper()
	request, err := http.NewRequestWithContext(v.t.Context(), method, address, strings.NewReader(form.Encode()))
	if err != nil {
		v.t.Fatal(err)
	}
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response, err := v.client.Do(request)
	if err != nil {
		v.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		v.t.Fatal(err)
	}
	return parsed(v, response, string(body))
}

func parsed(v *visitor, response *http.Response, source string) *document {
	v.t.Helper()
	tree, err := html.Parse(strings.NewReader(source))
	if err != nil {
		v.t.Fatal(err)
	}
	return &document{v, response, source, tree}
}

// forgetful is a jar that takes no new cookie, as when an answer is lost.
type forgetful struct{ http.CookieJar }

func (forgetful) SetCookies(*url.URL, []*http.Cookie) {}

func attribute(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}

func attr(n *html.Node, name string) string {
	value, _ := attribute(n, name)
	return value
}

func marked(n *html.Node, name string) bool {
	_, present := attribute(n, name)
	return present
}

func elements(within *html.Node, tags ...string) (found []*html.Node) {
	for n := range within.Descendants() {
		if n.Type == html.ElementNode && (len(tags) == 0 || slices.Contains(tags, n.Data)) {
			found = append(found, n)
		}
	}
	return found
}

func textOf(n *html.Node) string {
	var text strings.Builder
	for child := range n.Descendants() {
		if child.Type == html.TextNode {
			text.WriteString(child.Data)
		}
	}
	return text.String()
}

func (d *document) text() string { return strings.Join(strings.Fields(textOf(d.tree)), " ") }

// is checks the status, and that the page says all these.
func (d *document) is(status int, texts ...string) *document {
	d.t.Helper()
	for _, want := range append(texts, "") {
		if d.StatusCode != status || !strings.Contains(d.text(), want) {
			d.t.Fatalf("%s: want %d and %q, got %d: %s", d.Request.URL, status, want, d.StatusCode, d.text())
		}
	}
	return d
}

func (d *document) has(texts ...string) *document {
	d.t.Helper()
	return d.is(http.StatusOK, texts...)
}

// resolve makes an address whole, as a browser does.
func (d *document) resolve(address string) string {
	d.t.Helper()
	base, err := d.Request.URL.Parse(attr(elements(d.tree, "base")[0], "href"))
	if err == nil {
		base, err = base.Parse(address)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	base.Fragment = ""
	return base.String()
}

func (d *document) follow(text string) *document {
	d.t.Helper()
	for _, link := range elements(elements(d.tree, "main")[0], "a") {
		if strings.Contains(textOf(link), text) {
			return d.get(d.resolve(attr(link, "href")))
		}
	}
	d.t.Fatalf("%s has no link %q: %s", d.Request.URL, text, d.text())
	return nil
}

// shown returns the nth text that the page offers to copy.
func (d *document) shown(n int) string { return textOf(elements(d.tree, "pre")[n]) }

// submission is what pressing one button sends.
type submission struct {
	address string
	values  url.Values
}

func (d *document) submissions() (all []submission) {
	for _, form := range elements(d.tree, "form") {
		address := d.Request.URL.String()
		if marked(form, "action") {
			address = d.resolve(attr(form, "action"))
		}
		for _, button := range elements(form, "button") {
			if attr(button, "name") == "do" {
				values := fieldsOf(form)
				values.Set("do", attr(button, "value"))
				all = append(all, submission{address, values})
			}
		}
	}
	return all
}

func fieldsOf(form *html.Node) url.Values {
	values := url.Values{}
	for _, n := range elements(form, "input", "select", "textarea") {
		value, kind := attr(n, "value"), attr(n, "type")
		if slices.ContainsFunc(slices.Collect(n.Ancestors()), func(a *html.Node) bool { return marked(a, "disabled") }) ||
			(kind == "checkbox" || kind == "radio") && !marked(n, "checked") {
			continue
		}
		if kind == "checkbox" && value == "" {
			value = "on"
		}
		if n.Data == "textarea" {
			value = textOf(n)
		}
		for i, option := range elements(n, "option") {
			if i == 0 || marked(option, "selected") {
				value = attr(option, "value")
				if !marked(option, "value") {
					value = textOf(option)
				}
			}
		}
		values.Add(attr(n, "name"), value)
	}
	return values
}

func (d *document) form(action string) submission {
	d.t.Helper()
	for _, s := range d.submissions() {
		if s.values.Get("do") == action {
			return s
		}
	}
	d.t.Fatalf("%s has no button %q: %s", d.Request.URL, action, d.text())
	return submission{}
}

// submit presses the first button of an action, after typing names and values.
func (d *document) submit(action string, typed ...string) *document {
	d.t.Helper()
	s := d.form(action)
	for pair := range slices.Chunk(typed, 2) {
		if !strings.Contains(d.source, `name="`+pair[0]+`"`) {
			d.t.Fatalf("%s has no field %q", d.Request.URL, pair[0])
		}
		s.values.Set(pair[0], pair[1])
	}
	return d.send(http.MethodPost, s.address, s.values, "Sec-Fetch-Site", "same-origin")
}

// row returns what the names of a tool's fields start with in the editor.
func (d *document) row(tool string) string {
	d.t.Helper()
	for _, n := range elements(d.tree, "fieldset") {
		if attr(n, "aria-label") == tool {
			return attr(n, "id") + "."
		}
	}
	d.t.Fatalf("the editor has no row %q: %s", tool, d.text())
	return ""
}
