//go:build hosts && linux

package hosts_test

import (
	"slices"
	"strings"
	"testing"

	"ackit/integrations/internal/hosttest"
)

// The user stops the agent with Ctrl-Z, grants what it was refused, and lets it try again.
func TestGrantWithoutARestart(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, agent *hosttest.Agent) {
		w, ui := guardedWorld(t, agent), tuis[agent]
		const wasRefused = "That was refused"
		w.Script("first", hosttest.Calls(w.Agent.Shell("cat "+guardedFile)), hosttest.Step{Text: wasRefused})
		w.Script("retry", hosttest.Calls(w.Agent.Shell("cat "+guardedFile+" && echo done > src/new.txt")), hosttest.Step{Text: lastWords})
		trustWorkspace(w)
		term := w.Terminal()
		term.Enter("ackit run -- " + ui.command)
		ui.welcome(term)
		term.Enter(hosttest.Cue("first"))
		term.PressUntil(wasRefused, "Enter")
		if term.Sent(guardedText) || !term.Sent("ackit allow read "+w.Path(guardedFile)) {
			t.Errorf("the model must get the command, and not the text:\n%s", term.Run)
		}

		term.Press("C-z")
		term.Await("Stopped")
		term.Enter("clear; ackit allow")
		term.Await("Allow which?")
		term.Press("1", "Enter")
		term.Await("as soon as it resumes")
		term.Press("fg; echo status $?", "Enter")
		term.Await(wasRefused)
		term.Enter(hosttest.Cue("retry"))
		term.PressUntil(lastWords, "Enter")
		wanted := []string{guardedText}
		if !agent.NoHooks {
			wanted = append(wanted, "the user has now allowed: read "+guardedFile)
		}
		for _, want := range wanted {
			if !slices.ContainsFunc(term.Requests("retry"), func(r *hosttest.Request) bool { return r.Contains(want) }) {
				t.Errorf("the model never got %q:\n%s", want, term.Run)
			}
		}

		ui.quit(term)
		expect(t, "the exit summary", term.Screen(), "ackit: files: 1 added")
		term.Say("clear; ackit undo", "To take this back")
		if screen := term.Screen(); !strings.Contains(screen, "added    src/new.txt") {
			t.Errorf("the undo:\n%s", screen)
		}
	}, hosttest.Claude, hosttest.Crush)
}
