package toolcall

import (
	"regexp"
	"strings"

	"ackit/guard"
)

// fetch vetoes a URL whose host the policy refuses. Some hosts have their provider fetch it, where
// the kernel has no say.
func (e *evaluation) fetch(args arguments) {
	network := &e.Policy.Network
	if !network.Restricts(true) || len(network.Presets()) > 0 { // a preset that is not filled in may have the host
		return
	}
	urls := args.texts("url", "urls", "Url")
	if len(urls) == 0 {
		urls = regexp.MustCompile(`https?://[^\s"'<>)]+`).FindAllString(args.text("prompt"), -1)
	}
	for _, url := range urls {
		to, err := guard.EndpointOf(strings.TrimRight(url, ".,;"))
		if err != nil || to.IsLoopback() || !e.step() {
			continue
		}
		if decision := network.DecideHost(to, guard.Caller{Exempt: true}); !decision.Allowed {
			note := e.Policy.Explain(decision)
			e.veto(decision.Path, note, note)
			e.verdict.Decision = &decision
		}
	}
}
