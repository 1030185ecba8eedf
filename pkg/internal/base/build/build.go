// Package build tells which build of Tollgate is running.
package build

// version is set by the linker: -X …/pkg/internal/base/build.version=1.2.3.
var version = "dev"

// Version returns the release's version, or "dev".
func Version() string { return version }
