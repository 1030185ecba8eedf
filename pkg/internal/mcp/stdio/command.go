package stdio

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/pkg/internal/base/mask"
)

// Command says how to start a server.
type Command struct {
	// Program is a path, or a name to look for on the process's own PATH.
	Program string
	Args    []string
	// Env is added to the few variables that every program needs. Nothing else
	// of the gateway's environment is passed on.
	Env map[string]string
	// Dir is where the process starts; by default, where the gateway runs.
	Dir string
	// NoRoots withholds clients' roots, by which one client could turn a server to
	// a folder that its arguments do not name.
	NoRoots bool
}

// inherited names the variables that say where things are and hold no secret.
// Proxy settings are not among them, since they may carry a password.
const inherited = `PATH HOME USER LOGNAME SHELL TERM TMPDIR TZ LANG LANGUAGE LC_ALL LC_CTYPE
	XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME XDG_RUNTIME_DIR SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS
	APPDATA LOCALAPPDATA HOMEDRIVE HOMEPATH USERNAME USERPROFILE TEMP TMP COMSPEC PATHEXT WINDIR
	SYSTEMDRIVE SYSTEMROOT PROGRAMDATA PROGRAMFILES PROCESSOR_ARCHITECTURE`

func (c Command) environment() []string {
	env := []string{} // A nil environment would mean the gateway's.
	for name := range strings.FieldsSeq(inherited) {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Env)) {
		env = append(env, name+"="+c.Env[name])
	}
	return env
}

func (c Command) secrets() mask.Secrets { return mask.InCommand(c.Args, c.Env) }

// Check reports why the command could not be started, without starting it.
func (c Command) Check() error {
	_, err := c.find()
	return err
}

// find returns the program's absolute path.
func (c Command) find() (string, error) {
	dir, err := filepath.Abs(c.Dir)
	if err != nil {
		return "", fmt.Errorf("finding the command's folder: %w", err)
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return "", fmt.Errorf("the command cannot start in %s, which is not a folder", dir)
	}
	for _, candidate := range c.candidates(dir) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	if first, _, spaced := strings.Cut(c.Program, " "); spaced && !filepath.IsAbs(c.Program) {
		return "", fmt.Errorf("no program is named %q; give the program and each of its arguments separately", first+" …")
	}
	return "", fmt.Errorf("the program %q is not there or is not executable; install it, or give its full path", c.Program)
}

func (c Command) candidates(dir string) []string {
	if filepath.IsAbs(c.Program) {
		return []string{c.Program}
	}
	if filepath.Base(c.Program) != c.Program {
		return []string{filepath.Join(dir, c.Program)}
	}
	search := os.Getenv("PATH")
	for name, value := range c.Env {
		if name == "PATH" || runtime.GOOS == "windows" && strings.EqualFold(name, "PATH") {
			search = value
		}
	}
	var paths []string
	for _, folder := range filepath.SplitList(search) {
		if filepath.IsAbs(folder) {
			paths = append(paths, filepath.Join(folder, c.Program))
		}
	}
	return paths
}
