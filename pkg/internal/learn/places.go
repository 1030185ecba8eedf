package learn

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
	"github.com/tollgate-mcp/tollgate/pkg/internal/lang/rules"
)

const (
	maxFolders    = 8
	maxHosts      = 12
	longestFolder = 200
)

var (
	onDrive = regexp.MustCompile(`^[A-Za-z]:[/\\]`)
	// windowsAlias is a spelling that Windows may take for another name.
	windowsAlias = regexp.MustCompile(`[. ](/|$)|:|~\pN`)
	// wide is a folder that is too much to give for one file in it: a root, a home, or the folder of homes.
	wide = regexp.MustCompile(`^(\.|([A-Za-z]:)?(/|/root|/home|/Users|/(home|Users)/[^/]+|/etc))$`)
	root = regexp.MustCompile(`^(\.|([A-Za-z]:)?/?)$`)
)

// Folders holds every value of an argument, unless None is set.
type Folders struct {
	// All is sorted, and has no folder that is in another.
	All  []string
	None bool
	// Tried has those of All that only failed calls have named.
	Tried []string
	// Loose is set if only the argument's name can tell that a value is a path: it was relative, or had a space.
	Loose bool
}

func (f *Folders) add(value string, failed bool) {
	if f.None {
		return
	}
	folder, ok := folderOf(value)
	f.Loose = f.Loose || strings.Contains(value, " ") || !strings.HasPrefix(value, "/") && !onDrive.MatchString(value)
	if ok {
		f.include(folder, failed)
	}
	if ok && len(f.All) > maxFolders {
		folder, ok = f.deepestShared()
		f.include(folder, false)
	}
	if !ok {
		*f = Folders{None: true}
	}
}

func within(inner, outer string) bool { return strings.HasPrefix(inner+"/", outer+"/") }

func (f *Folders) include(folder string, failed bool) {
	if !failed {
		f.Tried = slices.DeleteFunc(f.Tried, func(held string) bool { return held == folder })
	}
	if slices.ContainsFunc(f.All, func(held string) bool { return within(folder, held) }) {
		return
	}
	swallowed := func(held string) bool { return within(held, folder) }
	f.All, f.Tried = with(slices.DeleteFunc(f.All, swallowed), folder), slices.DeleteFunc(f.Tried, swallowed)
	if failed {
		f.Tried = with(f.Tried, folder)
	}
}

// deepestShared returns the narrowest folder that would stand for two.
func (f *Folders) deepestShared() (deepest string, ok bool) {
	for i, a := range f.All {
		for _, b := range f.All[:i] {
			shared := a
			for !root.MatchString(shared) && !strings.HasPrefix(b, shared+"/") {
				shared = path.Dir(shared)
			}
			if !root.MatchString(shared) && (!ok || strings.Count(shared, "/") > strings.Count(deepest, "/")) {
				deepest, ok = shared, true
			}
		}
	}
	return deepest, ok
}

// folderOf returns the folder of a file, or a path itself that has no extension, since that may be a folder.
// It ends before a name that may be private. It reports false for a value that "under" could not judge.
func folderOf(value string) (folder string, ok bool) {
	drive := ""
	if strings.TrimFunc(value, func(r rune) bool { return r == '"' || r == '\'' }) != value || strings.TrimSpace(value) != value {
		return "", false
	}
	if onDrive.MatchString(value) {
		drive, value = value[:2], strings.ReplaceAll(value[2:], `\`, "/")
	}
	folder = path.Clean(value)
	first, _, _ := strings.Cut(folder, "/")
	escapes := first == ".." || strings.HasPrefix(first, "~") || strings.Contains(first, ":")
	if value == "" || escapes || strings.Contains(value, `\`) || strings.ContainsFunc(value, plain.Hidden) || drive != "" && windowsAlias.MatchString(folder) {
		return "", false
	}
	if name := path.Base(folder); strings.Contains(name[1:], ".") && !wide.MatchString(drive+path.Dir(folder)) {
		folder = path.Dir(folder)
	}
	names := strings.Split(folder, "/")
	if i := slices.IndexFunc(names, func(name string) bool {
		return strings.Contains(name, "*") || isPrivate(name) || !norm.NFC.IsNormalString(name) || strings.TrimSpace(name) != name
	}); i >= 0 {
		folder = strings.Join(names[:i], "/")
	}
	for len(folder) > longestFolder {
		folder = path.Dir(folder)
	}
	return drive + folder, !root.MatchString(drive + folder)
}

// Hosts holds those of every value of an argument, unless None is set.
type Hosts struct {
	All []string
	// Tried has those of All that only failed calls have named.
	Tried []string
	None  bool
}

func (h *Hosts) add(value string, failed bool) {
	const longestHost = 100
	if h.None {
		return
	}
	host, ok := rules.HostOf(value)
	if !failed {
		h.Tried = slices.DeleteFunc(h.Tried, func(held string) bool { return held == host })
	} else if !slices.Contains(h.All, host) {
		h.Tried = with(h.Tried, host)
	}
	h.All = with(h.All, host)
	if !ok || len(h.All) > maxHosts || len(host) > longestHost || slices.ContainsFunc(strings.Split(host, "."), isPrivate) {
		*h = Hosts{None: true}
	}
}
