//go:build unix

package stdio

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"syscall"
)

// watchScript waits for the end of a pipe that only the gateway holds, and then
// kills its own process group. The kernel closes that pipe however the gateway
// dies. Linux's parent-death signal would miss the children of a launcher such
// as npx, and macOS has none.
const watchScript = `trap '' HUP INT TERM; read -r line; kill -s KILL 0`

// family is a process with all that it starts: one process group, led by a
// watchdog. Until the watchdog is waited for, the group's id cannot be reused.
type family struct {
	group    int
	watchdog *exec.Cmd
}

func startFamily(cmd *exec.Cmd) (*family, error) {
	f := &family{}
	// A system with no shell gets no watchdog. Its servers still see their
	// input end when the gateway dies.
	if err := f.watch(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("starting the watchdog: %w", err)
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: f.group}
	if err := cmd.Start(); err != nil {
		f.kill()
		f.release()
		return nil, err
	}
	if f.watchdog == nil {
		f.group = cmd.Process.Pid
	}
	return f, nil
}

func (f *family) watch() error {
	watchdog := exec.Command("/bin/sh", "-c", watchScript, "tollgate-watchdog") //nolint:noctx // It ends with its family.
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := watchdog.StdinPipe(); err != nil { // The Cmd keeps it open until Wait.
		return err
	}
	if err := watchdog.Start(); err != nil {
		return err
	}
	f.watchdog, f.group = watchdog, watchdog.Process.Pid
	return nil
}

func (f *family) terminate() { f.signal(syscall.SIGTERM) }

func (f *family) kill() { f.signal(syscall.SIGKILL) }

func (f *family) signal(s syscall.Signal) {
	if f.group != 0 { // Zero would mean the gateway's own group.
		_ = syscall.Kill(-f.group, s)
	}
}

// release follows kill, and ends the family's use.
func (f *family) release() {
	if f.watchdog != nil {
		_ = f.watchdog.Wait()
	}
}
