// Command stack runs the hosted path on loopback until it is interrupted. It is
// what `make stack` starts, from the top of a checkout with the functions built.
//
// LISTEN is its address, TOLLGATE_TOKEN its operator token, and DYNAMODB the URL
// of an emulator to use in place of the built-in one. Other TOLLGATE_ variables
// that the template has a parameter for set that parameter.
package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/tollgate-mcp/tollgate/test/stack"
	"github.com/tollgate-mcp/tollgate/test/stack/cfn"
)

const template = "template.yaml"

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "stack:", err)
		os.Exit(1)
	}
}

func run() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	env, err := settings()
	if err != nil {
		return err
	}
	s, err := stack.Start(ctx, stack.Config{
		Template:  template,
		Bootstrap: func(function string) string { return filepath.Join("bin", "functions", function, "bootstrap") },
		Listen:    cmp.Or(os.Getenv("LISTEN"), "127.0.0.1:8421"),
		Token:     os.Getenv("TOLLGATE_TOKEN"),
		DynamoDB:  os.Getenv("DYNAMODB"),
		Env:       env,
		Log:       os.Stderr,
	})
	if err != nil {
		return err
	}
	defer s.Close()

	fmt.Printf("The hosted path is running on this machine, and keeps nothing after Ctrl-C.\n\n  export TOLLGATE_URL=%s\n", s.URL)
	if os.Getenv("TOLLGATE_TOKEN") == "" {
		fmt.Printf("  export TOLLGATE_TOKEN=%s\n", s.Token)
	}
	fmt.Print("  bin/tollgate doctor\n\n")
	return s.Schedule(ctx)
}

func settings() (map[string]string, error) {
	t, err := cfn.Read(template)
	if err != nil {
		return nil, err
	}
	env := map[string]string{"TOLLGATE_EGRESS_ALLOW": "127.0.0.0/8,::1/128"}
	for _, entry := range os.Environ() {
		if name, value, _ := strings.Cut(entry, "="); value != "" && t.ParameterOf(name) != "" {
			env[name] = value
		}
	}
	return env, nil
}
