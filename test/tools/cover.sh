#!/usr/bin/env bash
# Prints the statement coverage of each group under pkg/internal and of each
# public package: by the in-process tests, and with the binaries that the
# black-box tests run. Arguments are those of `go test` for the black-box tests.
# It fails if a test does, and never because of a figure.
set -euo pipefail
cd "$(dirname "$0")/../.."

out=$PWD/bin/cover
rm -rf "$out"
mkdir -p "$out/in-process" "$out/black-box"

linked() { go list -deps -f "{{if and .Module .Module.Main ($1)}}$2{{end}}" ./pkg/cmd/... ./functions/...; }

# A killed process writes no coverage, so the binaries get a file that lets the
# harness end them otherwise. It goes into package build, which they all link and
# which is then not counted, because the cover tool cannot read an overlay.
printf '{"Replace": {"%s/exit_on_alarm.go": "test/harness/testdata/exit_on_alarm.go"}}\n' \
	"$(linked 'eq .Name "build"' '{{.Dir}}')" >"$out/overlay.json"
counted=$(linked 'ne .Name "build"' '{{.ImportPath}}' | paste -sd, -)

status=0
go test -count=1 -vet=off -coverpkg="$counted" ./pkg/... -args -test.gocoverdir="$out/in-process" |
	sed -e '/^[[:space:]].*coverage: /d' -e 's/[[:space:]]*coverage: .*//' || status=1
TOLLGATE_TEST_COVER=$out/black-box TOLLGATE_TEST_COVER_FLAGS="-coverpkg=$counted -overlay=bin/cover/overlay.json" \
	go test -count=1 -vet=off -timeout 40m "${@:-./test/...}" || status=1
if [ -z "$(ls "$out/black-box")" ]; then
	echo "No binary wrote any coverage." >&2
	status=1
fi

go tool covdata textfmt -i "$out/in-process" -o "$out/in-process.txt"
go tool covdata textfmt -i "$out/in-process,$out/black-box" -o "$out/all.txt"

# A profile's line is FILE:SPAN STATEMENTS COUNT.
awk '
	FNR == 1 { next }
	{
		group = $1
		sub(/\/[^\/]*$/, "", group)
		sub(/.*\/tollgate\/pkg\//, "pkg/", group)
		if (group ~ /^pkg\/cmd\/|\/tollgate\/functions\//) group = "mains"
		if (match(group, /^pkg\/(internal\/[^\/]*|handlers)/)) group = substr(group, 1, RLENGTH)
	}
	FILENAME == ARGV[1] { if ($3 > 0) { near[group] += $2; near["total"] += $2 }; next }
	{ statements[group] += $2; statements["total"] += $2 }
	$3 > 0 { all[group] += $2; all["total"] += $2 }
	END {
		printf "\n%-28s %10s %11s %10s\n", "", "statements", "in process", "all tests"
		fflush()
		for (group in statements)
			printf "%-28s %10d %10.1f%% %9.1f%%\n", group, statements[group],
				100 * near[group] / statements[group], 100 * all[group] / statements[group] | "sort"
	}
' "$out/in-process.txt" "$out/all.txt"
echo "See each line with: go tool cover -html bin/cover/all.txt"
exit "$status"
