package guard

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// probes are what programs try to write unasked, and work without: histories, notices of updates,
// counts of their use, and caches that they rebuild in memory.
var probes = []string{
	"/var/cache/fontconfig/**",
	"/{usr/lib,usr/share,opt/google}/{chromium,chrome,google-chrome}/extensions",
	"/**/.{bash_history,zsh_history,python_history,node_repl_history,sqlite_history,lesshst,lesshsQ,viminfo,wget-hsts,zcompdump}*",
	"/**/.local/state/{gh,lesshst,lesshsQ}/**",
	"/**/.local/share/{fnm,pki}",
	"/**/.pki",
	"/**/_tmp_[0-9]*_*",   // pnpm looks for the top of the project's filesystem
	"/tmp/hsperfdata_*/*", // each Java tidies up after the others
	"/**/.cache/{dconf,node-compile-cache,chromium,google-chrome}/**",
	"/**/.config/{configstore,configstore/update-notifier-*,simple-update-notifier/**,nextjs-nodejs/**,turborepo/telemetry.json}",
}

// IsProbe reports whether a refusal is one that programs expect. Neither the model nor the user
// needs to hear of it.
func (p *Policy) IsProbe(decision Decision) bool {
	switch {
	case decision.Rule.ID == HistoryRule:
		return true
	case decision.Op == Connect: // the C library goes on to the next source of names
		return slices.ContainsFunc(hostLookupSockets, func(dir string) bool { return Within(decision.Path, "/"+dir) })
	case decision.Op != Write:
		return false
	case strings.Contains(decision.Path, "/__pycache__"):
		return true
	case decision.Rule.Origin != BuiltIn || Within(decision.Path, p.Workspace):
		return false
	}
	return slices.ContainsFunc(probes, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, decision.Path) })
}
