// Package release tests what is shipped: what the binaries link, the make targets
// that build and install them, and the files in infra/.
package release
