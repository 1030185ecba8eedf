// Package e2e_test uses Tollgate as people and agents do, through the built
// binaries, under `tollgate serve` and on the hosted stack.
package e2e_test
