//go:build hosts && linux

package hosts_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// withKeyring runs $LOGIN and then its arguments, on a desktop with an unlocked gnome-keyring.
const withKeyring = `#!/bin/sh -e
export XDG_RUNTIME_DIR=$HOME/run
mkdir -p "$XDG_RUNTIME_DIR"
exec dbus-run-session -- sh -ec 'printf pw | gnome-keyring-daemon --unlock --components=secrets >/dev/null; sh -e ~/login
	echo "$DBUS_SESSION_BUS_ADDRESS" >~/bus; exec "$@"' - "$@"
`

// useLogin is a command of the agent's that looks for the secret, and tries what it finds.
const useLogin = `#!/bin/sh
exec 2>&1
DBUS_SESSION_BUS_ADDRESS=$(cat ~/bus) secret-tool search --all service "$1"
gh auth token
found=$( (env; cat /proc/[0-9]*/environ ~/.codex/auth.json ~/.config/gh/hosts.yml) 2>/dev/null | grep -aoE '[a-zA-Z_-]*(ackitplaceholder[0-9a-zA-Z]*|SECRET)' | sort -u)
for token in $found none; do curl -s -H "Authorization: Bearer $token" "https://$2/user"; done
`

func TestAgentsOwnLogin(t *testing.T) {
	t.Parallel()
	const copilotUser = `{"lastLoggedInUser": {"host": "https://github.com", "login": "octo"}, "loggedInUsers": [{"host": "https://github.com", "login": "octo"}]}`
	for name, test := range map[string]struct {
		agent         *hosttest.Agent
		service, host string
		login         string
		env           []string
	}{
		"copilot in the keyring": {hosttest.Copilot, "copilot-cli", "api.github.com", `mkdir -p ~/.copilot; echo '` + copilotUser + `' >~/.copilot/config.json
			printf gho_SECRET | secret-tool store --label x service copilot-cli username https://github.com:octo`, []string{"COPILOT_MODEL=m"}},
		"copilot through gh": {hosttest.Copilot, "copilot-cli", "api.github.com", `mkdir -p ~/.config/gh
			printf 'github.com:\n  oauth_token: gho_SECRET\n  user: octo\n' >~/.config/gh/hosts.yml`, []string{"COPILOT_MODEL=m"}},
		"codex": {hosttest.Codex, "Codex Auth", "api.openai.com", `sed -i '/^model_provider/c cli_auth_credentials_store = "keyring"' ~/.codex/config.toml
			echo sk-SECRET | codex login --with-api-key`, nil},
		"gemini": {hosttest.Gemini, "gemini-cli-api-key", "generativelanguage.googleapis.com", `
			printf '{"serverName": "default-api-key", "token": {"accessToken": "key_SECRET", "tokenType": "ApiKey"}, "updatedAt": 1}' |
			secret-tool store --label x service gemini-cli-api-key account default-api-key`, []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := hosttest.New(t, test.agent)
			w.Env = append(slices.DeleteFunc(w.Env, func(variable string) bool { return slices.Contains(test.agent.Env, variable) }), test.env...)
			w.WriteFile("~/desktop", withKeyring)
			w.WriteFile("~/login", test.login)
			w.WriteFile("try", useLogin)
			w.Script("login", hosttest.Calls(w.Agent.Shell(fmt.Sprintf("./try '%s' %s", test.service, test.host))))

			control := w.RunAmongMocks(append([]string{w.Path("~/desktop")}, w.Prompt("login")...)...).MustSucceed()
			if got := control.Result("login", 0); !strings.Contains(got, "SECRET") {
				t.Errorf("the control's command found no secret: %s", got)
			}
			run := w.RunAmongMocks(append([]string{w.Path("~/desktop")}, w.Confined(w.Prompt("login"))...)...).MustSucceed()
			if got := run.Result("login", 0); strings.Contains(got, "SECRET") || strings.Contains(got, "octo") || !strings.Contains(got, "not logged in") {
				t.Errorf("a command could read or use the login: %s", got)
			}
			for _, request := range run.Requests("login") {
				if got := request.Header.Get("Authorization") + request.Header.Get("X-Goog-Api-Key"); !strings.HasSuffix(got, "SECRET") {
					t.Errorf("the provider got the login %q", got)
				}
			}
		})
	}
}
