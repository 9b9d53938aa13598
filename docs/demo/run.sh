#!/bin/sh
# Plays an agent's part in a temporary copy of the sample workspace, and fails if a step ends
# otherwise than it should. Usage: run.sh [PATH-TO-ACKIT]
set -eu

ackit=$(command -v "${1:-ackit}") || { echo "can't find ${1:-ackit}; run \`make demo\`" >&2; exit 2; }
PATH=$(cd "$(dirname "$ackit")" && pwd):$PATH

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM
cp -R "$(dirname "$0")/workspace" "$scratch/workspace"
mkdir "$scratch/home"
cd "$scratch/workspace"
cat >.env <<END
PORT=3000
DATABASE_URL=postgres://shop:hunter2@db.example.com:5432/shop
END

# The demo keeps its log out of your home directory, and takes no rules from there.
export HOME="$scratch/home"
unset XDG_CONFIG_HOME XDG_STATE_HOME XDG_CACHE_HOME XDG_DATA_HOME AGENT_CONTEXT_KIT_CONFIG GOCACHE GOFLAGS GOWORK

bold='' plain=''
if [ -t 1 ] && [ -z "${NO_COLOR:-}" ]; then
	bold=$(printf '\033[1m') plain=$(printf '\033[0m')
fi

say() { printf '\n%s# %s%s\n' "$bold" "$1" "$plain"; }

# step EXPECTED-STATUS COMMAND
step() {
	printf '$ %s\n' "$2"
	status=0
	eval "$2" 2>&1 || status=$?
	[ "$status" = "$1" ] || { echo "demo: that step ended with status $status, not $1" >&2; exit 1; }
}

say "The policy guards a generated library, masks .env, and limits writes to src."
step 0 'cat .agent-context-kit.json'

say "Without ackit, a shell glob reads the library."
step 0 'cat gen*/lib*/client.go'

say "Under ackit the kernel refuses, and the agent is told what to use instead."
step 1 'ackit run -- cat generated/library/client.go'

say "A search of the whole tree works, and passes the library by."
step 0 'ackit run --quiet -- grep -r Farewell .'

say "Programs still load .env, but every reader gets it without its secrets."
step 0 'cat .env'
step 0 'ackit run -- cat .env'

say "An edit in src is allowed."
step 0 "ackit run -- sed -i s/Greet/Farewell/ src/app.go"
step 0 'cat src/app.go'

if command -v go >/dev/null; then
	say "go is a tool: typed as usual, it builds against the library. \"go doc\" is not listed, so it is refused."
	step 0 'ackit run --quiet -- go build ./...'
	step 1 'ackit run --quiet -- go doc -src ./generated/library Greet'

	say "An error in the library comes back as its location alone."
	step 0 "echo 'var Version int = \"internal\"' >>generated/library/client.go"
	step 1 'ackit run --quiet -- go build ./...'
else
	say "Go is not installed, so the build against the library is left out."
fi

say "The agent can't loosen its own policy."
step 1 'ackit run --quiet -- rm -f .agent-context-kit.json'

say "You can look up what was refused, and ask how to allow it."
step 0 'ackit log'
step 1 'ackit check write docs/api.md'

printf '\nIn your own project: ackit init, then ackit run -- claude (or codex, copilot, crush, ...)\n'
