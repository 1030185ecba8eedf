#!/usr/bin/env bash
# Runs every fuzz target for the given time, such as 30s or 1000x, and stops at
# the first that fails. The go command fuzzes only one target at a time.
set -euo pipefail
cd "$(dirname "$0")/../.."

found=0
for dir in $(go list -f '{{.Dir}}' ./... | sed "s|^$(go list -m -f '{{.Dir}}')|.|"); do
	for target in $(sed -n 's/^func \(Fuzz[[:alnum:]_]*\)(.*/\1/p' "$dir"/*.go); do
		echo "$dir $target"
		go test -vet=off -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$dir"
		found=$((found + 1))
	done
done
echo "$found targets ran"
[ "$found" -gt 0 ]
