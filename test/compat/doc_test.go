// Package compat_test holds this checkout to the interface of the last release,
// of which the folder released has snapshots. An addition passes. A removal or a
// change fails, and is named. `make snapshots` renews the snapshots.
package compat_test
