package client_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/tollgate-mcp/tollgate/pkg/client"
)

// Register a server, give it a policy, and make an agent's key.
func Example() {
	url, stop := startDeployment()
	defer stop()

	ctx := context.Background()
	c, err := client.New(url, operatorToken, client.Options{})
	if err != nil {
		panic(err)
	}
	if _, err := c.AddServer(ctx, client.NewServer{Name: "notes", URL: "http://127.0.0.1:3000/mcp"}); err != nil {
		panic(err)
	}
	readOnly := client.PolicySource{Text: `{"version": "1", "default": "deny", "tools": {"read_*": {}}}`}
	if _, err := c.PushPolicy(ctx, "notes", "read-only", client.PolicyPush{PolicySource: readOnly}); err != nil {
		panic(err)
	}
	grant, err := c.CreateGrant(ctx, client.NewGrant{Server: "notes", Label: "ci-bot", Policy: "read-only"})
	if err != nil {
		panic(err)
	}
	// The agent connects to grant.URL with grant.Key, which is shown only this once.
	fmt.Println(grant.Label, "is", grant.Status, "on", grant.Server, "under", grant.Policy)
	// Output: ci-bot is active on notes under read-only
}

// A list fetches its pages as the loop needs them.
func ExampleClient_Tenants() {
	url, stop := startDeployment()
	defer stop()

	ctx := context.Background()
	c, err := client.New(url, operatorToken, client.Options{})
	if err != nil {
		panic(err)
	}
	if _, err := c.CreateTenant(ctx, client.NewTenant{Name: "acme"}); err != nil {
		panic(err)
	}
	for tenant, err := range c.Tenants(ctx) {
		if err != nil {
			panic(err)
		}
		fmt.Println(tenant.Name, tenant.Status)
	}
	// Output:
	// acme active
	// default active
}

// A refusal says what is wrong, and where.
func ExampleProblem() {
	url, stop := startDeployment()
	defer stop()

	ctx := context.Background()
	c, err := client.New(url, operatorToken, client.Options{})
	if err != nil {
		panic(err)
	}
	if _, err := c.AddServer(ctx, client.NewServer{Name: "notes", URL: "http://127.0.0.1:3000/mcp"}); err != nil {
		panic(err)
	}
	draft := client.PolicySource{Text: "version: 1\ndefault: alow\n"}
	_, err = c.PushPolicy(ctx, "notes", "draft", client.PolicyPush{PolicySource: draft})
	if problem, ok := errors.AsType[*client.Problem](err); ok {
		fmt.Println(problem.Status, problem.Title)
		for _, fault := range problem.Errors {
			fmt.Printf("line %d: %s\n", fault.Line, fault.Message)
		}
	}
	// Output:
	// 422 Unprocessable Entity
	// line 2: "default" cannot be "alow"; did you mean "allow"?
}
