// Package child starts processes that do not outlive a test, and freezes them
// as Lambda does. On Windows nothing is frozen, and only Linux ends a running
// child whose parent has crashed.
package child

import (
	"context"
	"os/exec"
	"time"
)

// Command is exec.CommandContext for a process that ends with its parent.
func Command(ctx context.Context, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.SysProcAttr = attributes()
	// A grandchild may keep the output pipes open after the child has gone.
	cmd.WaitDelay = 5 * time.Second
	return cmd
}
