# Sourced by .ci/interop and compare.sh, with a loopsim binary as $1. It installs the pinned
# npm packages in a temporary folder and enters it. At exit, the folder and the servers go.
set -euo pipefail

loopsim=$(realpath "${1:?usage: $0 LOOPSIM-BINARY}")
work=$(mktemp -d)
servers=()
trap 'stop; rm -rf "$work"' EXIT

cp "$(dirname "${BASH_SOURCE[0]}")"/*.{json,mjs,txtar} "$work"
cd "$work"
npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
aimock=(node node_modules/@copilotkit/aimock/dist/cli.js --port 0 --fixtures aimock.json)

# start runs a server, and sets $origin to the loopback address that it prints.
start() {
	local log
	log=$(mktemp "$work/server.XXXXXX")
	"$@" >"$log" 2>&1 &
	servers+=($!)
	for _ in $(seq 600); do
		origin=$(grep -Eom1 'http://127\.0\.0\.1:[0-9]+' "$log") && return
		kill -0 $! 2>/dev/null || break
		sleep 0.05
	done
	echo "$* did not start:" >&2
	cat "$log" >&2
	return 1
}

stop() {
	local pid
	for pid in ${servers[@]+"${servers[@]}"}; do
		kill "$pid" 2>/dev/null || true
		wait "$pid" 2>/dev/null || true
	done
	servers=()
}
