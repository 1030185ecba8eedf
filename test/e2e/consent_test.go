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
		link := regexp.MustCompile(`href="([^"]+)"[^>]*>Open the consent page`).FindStringSubmatch(post("setup", http.StatusOK, connect))
		if link == nil {
			t.Fatal("there is no link to the consent page")
		}
		if status, _, text := browse(t, html.UnescapeString(link[1])); status != http.StatusOK {
			t.Fatalf("consent ended in %d: %s", status, text)
		}
		if page := post("setup/notes/policy", http.StatusOK, url.Values{"do": {"scan"}}); !strings.Contains(page, `aria-label="t"`) {
			t.Errorf("the server's tool is not in %s", page)
		}
	})
}
