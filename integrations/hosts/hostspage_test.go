package hosts

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"ackit/integrations"
)

var update = flag.Bool("update", false, "rewrite the table in docs/hosts.md, and the golden files")

func TestHostsPage(t *testing.T) {
	const path = "../../docs/hosts.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	found := regexp.MustCompile(`(?m)^\| Host \| Enforced .*\n(\|.*\n)*`).Find(page)
	switch want := hostsTable(); {
	case found == nil:
		t.Fatalf("%s has lost its table", path)
	case *update:
		if err := os.WriteFile(path, []byte(strings.Replace(string(page), string(found), want, 1)), 0o644); err != nil {
			t.Fatal(err)
		}
	case string(found) != want:
		t.Errorf("%s is out of date; run: go test ./integrations/hosts -run TestHostsPage -update\n%s", path, want)
	}
}

func hostsTable() string {
	var table strings.Builder
	table.WriteString("| Host | Enforced | Explained by | Subagents | Lifecycle | With `--gateway` | Evidence |\n|---|---|---|---|---|---|---|\n")
	for _, h := range all {
		fmt.Fprintf(&table, "| %s, `%s` | %s | %s | %s | %s | %s | %s |\n",
			h.Title, strings.Join(append([]string{h.Name}, h.Aliases...), "` or `"),
			enforcedCell(h), explainedCell(h), cmp.Or(h.Support.Subagents, "unknown"), lifecycleCell(h), gatewayCell(h), evidenceCell(h))
	}
	return table.String()
}

func enforcedCell(h *integrations.Host) string {
	if h.Strict != nil {
		return "paths, tools"
	}
	return "paths"
}

func explainedCell(h *integrations.Host) string {
	switch {
	case h.Dialect == nil:
		return "notes"
	case h.Wire == nil:
		return "installed hooks"
	}
	return "hooks"
}

func lifecycleCell(h *integrations.Host) string {
	switch {
	case h.Support.History:
		return "full"
	case h.Dialect != nil && slices.ContainsFunc(h.Dialect.Hooks, func(hook integrations.Hook) bool { return hook.Context }):
		return "blocks"
	}
	return "none"
}

func gatewayCell(h *integrations.Host) string {
	switch {
	case h.Support.History:
		return "not needed"
	case h.Route != nil:
		return "full"
	}
	return "no route"
}

func evidenceCell(h *integrations.Host) string {
	switch s := h.Support; {
	case s.Ran == "":
		return cmp.Or(s.Evidence, "from documentation")
	case s.Evidence == "":
		return "run at " + s.Ran
	default:
		return "run at " + s.Ran + "; " + s.Evidence
	}
}
