#!/usr/bin/env bash
# Builds and deploys with the SAM CLI, as the stack STACK (default: tollgate).
#
# Given a file of Name=value lines, it sets those template parameters and asks
# nothing. Without one, SAM asks the first time and remembers the answers.
set -euo pipefail

fail() {
	echo "deploy: $1" >&2
	exit 1
}

command -v sam >/dev/null || fail "the AWS SAM CLI is not installed; see docs/guides/deploying.md"
root=$(cd "$(dirname "$0")/.." && pwd)
names=$(sed -n '/^Parameters:/,/^[A-OQ-Z]/s/^  \([A-Za-z]*\):$/\1/p' "$root/template.yaml")

flags=()
if [ $# -gt 0 ]; then
	[ -f "$1" ] || fail "there is no parameter file $1"
	overrides=()
	while read -r line || [ -n "$line" ]; do
		line=${line#$'\xef\xbb\xbf'}
		[[ $line =~ ^(#|$) ]] && continue
		[[ $line =~ ^([A-Za-z]+)[[:space:]]*=[[:space:]]*([^\"]*)$ ]] || fail "$1: \"$line\" is not Name=value in UTF-8, without quotes"
		name=${BASH_REMATCH[1]} value=${BASH_REMATCH[2]}
		# SAM would ignore a misspelt name, and deploy without the setting.
		grep -qx "$name" <<<"$names" || fail "$1: the template has no parameter $name"
		overrides+=("$name=\"${value%"${value##*[![:space:]]}"}\"")
	done < <(LC_ALL=C tr '\r' '\n' <"$1")
	flags=(--stack-name "${STACK:-tollgate}" --resolve-s3 --capabilities CAPABILITY_IAM --no-confirm-changeset --no-fail-on-empty-changeset)
	[ ${#overrides[@]} = 0 ] || flags+=(--parameter-overrides "${overrides[@]}")
elif [ ! -f "$root/samconfig.toml" ]; then
	flags=(--guided --stack-name "${STACK:-tollgate}")
fi

cd "$root"
sam build --build-in-source
sam deploy ${flags[@]+"${flags[@]}"}
