package e2e_test

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tollgate-mcp/tollgate/test/harness"
)

func TestTheConsoleAddsAServerBehindOAuth(t *testing.T) {
	t.Parallel()
	harness.Each(t, func(t *testing.T, d *harness.Deployment) {
		jar, _ := cookiejar.New(nil)
		post := func(path string, status int, form url.Values) string {
			t.Helper()
			response, err := (&http.Client{Jar: jar}).PostForm(d.URL+"/console/"+path, form)
			if err != nil {
				t.Fatal(err)
			}
			defer response.Body.Close()
			page, _ := io.ReadAll(response.Body)
			if response.StatusCode != status || strings.Contains(string(page), oauthSentinel) {
				t.Fatalf("%s answered %d: %s", path, response.StatusCode, page)
			}
			return string(page)
		}
		post("sign-in", http.StatusOK, url.Values{"do": {"token"}, "token": {d.Token}})
		connect := url.Values{"do": {"connect"}, "name": {"notes"}, "url": {newOAuthProvider(t).URL}}
		if page := post("setup", http.StatusFailedDependency, connect); !regexp.MustCompile(`role="alert".*OAuth`).MatchString(page) {
			t.Errorf("without credentials the page says %s", page)
		}
		connect.Set("auth", "oauth")
		connect.Set("params", "prompt=consent\r\nstate=mine")
		if page := post("setup", http.StatusUnprocessableEntity, connect); !strings.Contains(page, "belongs to the protocol") || !strings.Contains(page, "state=mine</textarea>") {
			t.Errorf("with a bad parameter the page says %s", page)
		}
		connect.Set("params", "prompt=login consent\r\n\r\nhd=example.com")
		link := regexp.MustCompile(`href="([^"]+)"[^>]*>Open the consent page`).FindStringSubmatch(post("setup", http.StatusOK, connect))
		if link == nil || !strings.Contains(html.UnescapeString(link[1]), "hd=example.com&prompt=login+consent&") {
			t.Fatalf("the link to the consent page is %q", link)
		}
		if status, _, text := browse(t, html.UnescapeString(link[1])); status != http.StatusOK {
			t.Fatalf("consent ended in %d: %s", status, text)
		}
		if page := post("setup/notes/policy", http.StatusOK, url.Values{"do": {"scan"}}); !strings.Contains(page, `aria-label="t"`) {
			t.Errorf("the server's tool is not in %s", page)
		}
		machine := url.Values{"do": {"authorize"}, "clientId": {"app"}, "clientSecret": {"secret-" + oauthSentinel}, "clientCredentials": {"on"}, "scopes": {"a, b c"}}
		if page := post("servers/notes/settings", http.StatusOK, machine); !strings.Contains(page, "The server is authorized") || !strings.Contains(page, "a b c") {
			t.Errorf("with client credentials the page says %s", page)
		}

		p := newOAuthProvider(t)
		grant := d.Guard("diary", p.URL, allowsAll)
		post("servers/diary/settings", http.StatusOK, machine)
		p.change(func() { p.needed = "share" })
		mustFail(t, grant.Call("t", ""), http.StatusOK, "authorize diary --scope")
		if page := post("servers/diary/settings", http.StatusOK, url.Values{"do": {"authorize"}}); !strings.Contains(page, "for lack of share. That was not asked for") {
			t.Errorf("after a 403 the page says %s", page)
		}
	})
}
