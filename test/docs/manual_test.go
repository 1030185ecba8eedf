package docs_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tollgate-mcp/tollgate/pkg/policy/source"
	"github.com/tollgate-mcp/tollgate/policies"
	"github.com/tollgate-mcp/tollgate/test/tools"
)

const index = "docs/README.md"

func TestTheManual(t *testing.T) {
	for _, fault := range faults(t, os.DirFS(tools.Root(t))) {
		t.Error(fault)
	}
}

func TestEachFaultIsFound(t *testing.T) {
	const guide = "docs/guides/a.md"
	for _, c := range []struct{ name, file, text, want string }{
		{name: "links that resolve", file: guide,
			text: "# Use `on_deny`, it's 1.\n## Again\n## Again\n[a](#use-on_deny-its-1) [b](#again-1) [c](../README.md#index) [d](../../policies) [e](https://example.com/x.md)"},
		{name: "a link in code", file: guide, text: "`[a](gone.md)`\n```\n[a](gone.md)\n```"},
		{"a missing page", guide, "[a](gone.md)", guide + ": gone.md: no such file"},
		{"a missing image", "README.md", "![a](docs/gone.png)", "README.md: docs/gone.png: no such file"},
		{"a link in a table", guide, "| a |\n|---|\n| [a](gone.md) |", guide + ": gone.md: no such file"},
		{"a link by reference", guide, "[a][b]\n\n[b]: gone.md", guide + ": gone.md: no such file"},
		{"a link out of the checkout", "README.md", "[a](../README.md)", "README.md: ../README.md: no such file"},
		{"a missing anchor", guide, "[a](../README.md#gone)", guide + ": ../README.md#gone: no such heading"},
		{"a heading in code", guide, "```sh\n# note\n```\n[a](#note)", guide + ": #note: no such heading"},
		{"a page left out", "docs/reference/b.md", "# B", index + " does not list docs/reference/b.md"},
		{"a policy with a mistake", guide, "```yaml policy\nversion: 1\ndefault: maybe\n```", guide + ": policy 1 does not load"},
	} {
		t.Run(c.name, func(t *testing.T) {
			checkout := fstest.MapFS{"README.md": {}, index: {Data: []byte("# Index\n[a](guides/a.md)")}, guide: {}, "policies/a.json": {}}
			checkout[c.file] = &fstest.MapFile{Data: []byte(c.text)}
			if got := strings.Join(faults(t, checkout), "\n"); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func faults(t *testing.T, checkout fs.FS) []string {
	t.Helper()
	pages := readPages(t, checkout)
	found := slices.Concat(brokenLinks(checkout, pages), unlistedPages(pages), faultyPolicies(t, pages))
	slices.Sort(found)
	return found
}

func brokenLinks(checkout fs.FS, pages map[string]page) (found []string) {
	for name, p := range pages {
		for _, link := range p.links {
			file, anchor, relative := resolve(name, link)
			if !relative {
				continue
			}
			if _, err := fs.Stat(checkout, file); err != nil {
				found = append(found, name+": "+link+": no such file")
			} else if anchor != "" && !pages[file].anchors[anchor] {
				found = append(found, name+": "+link+": no such heading")
			}
		}
	}
	return found
}

func unlistedPages(pages map[string]page) (found []string) {
	listed := map[string]bool{"README.md": true, index: true}
	for _, link := range pages[index].links {
		file, _, _ := resolve(index, link)
		listed[file] = true
	}
	for name := range pages {
		if !listed[name] {
			found = append(found, index+" does not list "+name)
		}
	}
	return found
}

func faultyPolicies(t *testing.T, pages map[string]page) (found []string) {
	t.Helper()
	readyPolicy := func(name string) ([]byte, error) { return policies.Text(name), nil }
	for name, p := range pages {
		for i, policy := range p.policies {
			if _, err := source.Parse(policy, source.Options{Include: readyPolicy}); err != nil {
				t.Log(err)
				found = append(found, fmt.Sprintf("%s: policy %d does not load", name, i+1))
			}
		}
	}
	return found
}

// resolve returns the file and the anchor that a link on the page from leads to.
// A link that is no URL is taken for a file's name.
func resolve(from, link string) (file, anchor string, relative bool) {
	u, err := url.Parse(link)
	switch {
	case err != nil:
		return link, "", true
	case u.IsAbs():
		return "", "", false
	case u.Path == "":
		return from, u.Fragment, true
	}
	return path.Join(path.Dir(from), u.Path), u.Fragment, true
}
