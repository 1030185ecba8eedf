package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/tollgate-mcp/tollgate/pkg/client"
	"github.com/tollgate-mcp/tollgate/pkg/internal/base/plain"
)

func (a *app) serverPin() *cobra.Command {
	var request client.PinRequest
	cmd := a.remote("pin NAME", "Accept the tools' present definitions, and refuse any others", func(ctx context.Context, c *client.Client, args []string) error {
		pin, err := c.PinServer(ctx, args[0], request)
		if err != nil {
			return err
		}
		return result(a, pin, "Pinned the tools of %s (%d). One that changes or is added is refused until you pin again.", pin.Server, pin.Tools)
	})
	cmd.Flags().StringVar(&request.Review, "review", "", "pin only if the tools are still as the diff with this review, or for a first pin the scan with this id, showed them")
	cmd.Flags().BoolVar(&request.Seen, "seen", false, "also accept the definitions that the diff marks as seen earlier")
	return cmd
}

func (a *app) serverUnpin() *cobra.Command {
	return a.remote("unpin NAME", "Let a server's tools change freely again", func(ctx context.Context, c *client.Client, args []string) error {
		if err := c.UnpinServer(ctx, args[0]); err != nil {
			return err
		}
		return result(a, client.Removal{Done: true}, "Server %s is not pinned.", args[0])
	})
}

func (a *app) serverDiff() *cobra.Command {
	var exitCode bool
	cmd := a.remote("diff NAME", "Scan a pinned server and show how its tools have changed", func(ctx context.Context, c *client.Client, args []string) error {
		// A viewer, or anyone while the server is down, still gets what is known.
		_, scanErr := c.ScanServer(ctx, args[0], "")
		if p, ok := errors.AsType[*client.Problem](scanErr); scanErr != nil && (!ok || p.Status == http.StatusNotFound) {
			return scanErr
		}
		diff, err := c.DiffServer(ctx, args[0])
		if err != nil {
			return err
		}
		if scanErr != nil {
			a.advise("Using the scan of %s, since no new one could be made: %s", formatTime(diff.Scanned, ""), scanErr)
		}
		if err := show(a, diff, func() error { return a.sayText(diffText(diff)) }); err != nil {
			return err
		}
		if exitCode && (len(diff.Changes) > 0 || scanErr != nil) {
			return errReported
		}
		return nil
	})
	cmd.Flags().BoolVar(&exitCode, "exit-code", false, "exit with 1 if anything differs, or the server could not be scanned")
	return cmd
}

func diffText(diff client.PinDiff) string {
	pinned := fmt.Sprintf("%s pinned them at %s", plain.Line(diff.By), formatTime(diff.Pinned, ""))
	if len(diff.Changes) == 0 && !diff.AllHeld {
		return fmt.Sprintf("The tools of %s are as they were when %s.", diff.Server, pinned)
	}
	var b strings.Builder
	fmt.Fprintf(&b, "The tools of %s have changed since %s.\n", diff.Server, pinned)
	if diff.AllHeld {
		b.WriteString("So many have changed that every tool is refused.\n")
	}
	for _, change := range diff.Changes {
		fmt.Fprintf(&b, "\n%s: %s\n%s%s", plain.Line(change.Name), changeText(change), flagLines("Flagged", change.Flags), change.Diff)
		if change.Cut {
			b.WriteString("\n(This change is too large to be shown whole.)\n")
		}
	}
	fmt.Fprintf(&b, "\nTo accept the tools as the server lists them now: tollgate server pin %s --review %s\n", diff.Server, diff.Review)
	if slices.ContainsFunc(diff.Changes, func(c client.ToolChange) bool { return c.Earlier }) {
		b.WriteString("Add --seen to accept what was seen earlier too.\n")
	}
	return b.String()
}

func changeText(c client.ToolChange) string {
	parts := []string{c.Change}
	switch {
	case c.Was != "" && c.Category != "" && c.Was != c.Category:
		parts = append(parts, fmt.Sprintf("from %s to %s", c.Was, c.Category))
	case c.Category != "":
		parts = append(parts, string(c.Category))
	}
	if c.Earlier {
		parts = append(parts, "seen earlier and not in the latest scan")
	}
	if c.Change != "removed" {
		parts = append(parts, "refused")
	}
	return strings.Join(parts, ", ")
}
