//go:build hosts && linux

package hosttest

import (
	"os/exec"
	"strings"
	"time"
)

// A Terminal is a shell in tmux, isolated like any run, for driving an agent's own interface.
type Terminal struct {
	// Run records what reaches the model.
	*Run
	world  *World
	socket string
}

// ShellPrompt is what a [Terminal] shows when its shell waits for a command.
const ShellPrompt = "shell>"

// Terminal opens a terminal in the workspace. It is closed with the test.
func (w *World) Terminal() *Terminal {
	w.t.Helper()
	if _, err := exec.LookPath("tmux"); err != nil {
		missing(w.t, err)
	}
	term := &Terminal{world: w, socket: w.root + "/tmux"}
	term.Run = w.start([]string{"tmux", "-D", "-S", term.socket, "-f", "/dev/null"})
	w.t.Cleanup(func() {
		term.kill()
		term.wait()
	})
	term.await("tmux to start", func() bool { return term.client("list-sessions").Run() == nil })
	term.tmux("new-session", "-d", "-x", "150", "-y", "60", "-c", w.Workspace, "env", "PS1="+ShellPrompt+" ", "bash", "--norc")
	term.Await(ShellPrompt)
	return term
}

// client is a command of tmux's, which with -N can never start a server outside the namespaces.
func (t *Terminal) client(args ...string) *exec.Cmd {
	cmd := exec.Command("tmux", append([]string{"-N", "-u", "-S", t.socket}, args...)...)
	cmd.Env = t.world.Env
	return cmd
}

func (t *Terminal) tmux(args ...string) string {
	t.t.Helper()
	cmd := t.client(args...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

// Screen returns the text that is on the screen.
func (t *Terminal) Screen() string { return t.tmux("capture-pane", "-p", "-J") }

// Press presses keys, which have tmux's names: "Enter", "C-c".
func (t *Terminal) Press(keys ...string) { t.tmux(append([]string{"send-keys"}, keys...)...) }

// Enter types a line, and presses Enter once it shows, so that it is not taken for a paste.
func (t *Terminal) Enter(line string) {
	t.t.Helper()
	shown := strings.Count(t.Screen(), line)
	t.Press("-l", "--", line)
	t.await(line+" to show", func() bool { return strings.Count(t.Screen(), line) > shown })
	t.Press("Enter")
}

// Say enters a line and waits for the reply.
func (t *Terminal) Say(line, reply string) {
	t.t.Helper()
	t.Enter(line)
	t.repeat(lostKeyWait, reply, "Enter")
}

// lostKeyWait is how long a key may go unanswered before it is pressed again. An interface that is
// still starting can lose one, but a slow one would act on both.
const lostKeyWait = 20 * time.Second

// Choose presses a key that must count once, as in a menu, and waits for the text.
func (t *Terminal) Choose(text, key string) {
	t.t.Helper()
	t.Press(key)
	t.repeat(lostKeyWait, text, key)
}

// Resize changes the window's size.
func (t *Terminal) Resize(columns, rows string) { t.tmux("resize-window", "-x", columns, "-y", rows) }

// Await waits until the screen shows the text.
func (t *Terminal) Await(text string) {
	t.t.Helper()
	t.await(text, func() bool { return strings.Contains(t.Screen(), text) })
}

// PressUntil presses a key that does no harm, again and again, until the screen shows the text.
func (t *Terminal) PressUntil(text, key string) {
	t.t.Helper()
	t.Press(key)
	t.repeat(2*time.Second, text, key)
}

func (t *Terminal) repeat(interval time.Duration, text, key string) {
	t.t.Helper()
	last := time.Now()
	t.await(text, func() bool {
		shown := strings.Contains(t.Screen(), text)
		if !shown && time.Since(last) > interval {
			t.Press(key)
			last = time.Now()
		}
		return shown
	})
}

func (t *Terminal) await(what string, done func() bool) {
	t.t.Helper()
	for deadline := time.Now().Add(runLimit / 2); !done(); time.Sleep(200 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.t.Fatalf("waited in vain for %s; the screen shows:\n%s", what, t.Screen())
		}
	}
}
