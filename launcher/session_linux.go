package launcher

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/control"
	"ackit/launcher/eventlog"
	"ackit/launcher/sessiondir"
	"ackit/sandbox"
)

// A Session is one launch. [Options.Prepare] may change Command and Environ, protect more
// paths in Policy, and call the On methods; nothing else may.
type Session struct {
	Command []string
	Environ []string // the command's; "env.deny" has been applied
	Policy  *guard.Policy
	// Mode is the one in force, and never Auto.
	Mode      sandbox.Mode
	Directory *sessiondir.Directory
	// IsProbe, if Prepare sets it, tells the refusals that an agent brings on itself unasked and gets
	// over. They are logged, but neither the summary nor the model hears of them.
	IsProbe func(guard.Decision) bool

	// Outer is set if this launch runs inside another session. The command then takes this
	// process's place: Control and Sandbox stay nil, and the On methods have no effect.
	Outer *Outer
	// Control takes more handlers. They run only once Sandbox is set.
	Control *control.Server
	Sandbox *sandbox.Session

	options  Options
	log      eventlog.Log
	logError sync.Once
	refusals refusals
	typed    []func([]byte)
	refused  []func(guard.Decision)
	atExit   []func()

	mutex   sync.Mutex
	running bool
	held    []string // what was to be said while the command had the terminal
}

// maxHeld bounds the messages that wait for the command to end.
const maxHeld = 50

// OnTyped shows watch what the user types at the terminal, before the command gets it. It must
// not block or keep the slice.
func (s *Session) OnTyped(watch func(keys []byte)) { s.typed = append(s.typed, watch) }

// OnRefused shows watch each refusal that is logged.
func (s *Session) OnRefused(watch func(guard.Decision)) { s.refused = append(s.refused, watch) }

// OnExit runs finish when the command and the control handlers have ended, or the launch has
// failed. The last one added runs first. It may add to the summary with Say or Warn.
func (s *Session) OnExit(finish func()) { s.atExit = append(s.atExit, finish) }

// Setenv sets a variable of the command's environment.
func (s *Session) Setenv(name, value string) {
	s.Environ = slices.DeleteFunc(s.Environ, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
	s.Environ = append(s.Environ, name+"="+value)
}

// Say is Warn for what --quiet may leave out.
func (s *Session) Say(text string) {
	if !s.options.Quiet {
		s.Warn(text)
	}
}

// Warn shows printable text to the user: at once, or if the command is running, when it has ended.
func (s *Session) Warn(text string) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case !s.running:
		s.options.Print(text)
	case len(s.held) < maxHeld && !slices.Contains(s.held, text):
		s.held = append(s.held, text)
	}
}

func (s *Session) setRunning(running bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, text := range s.held {
		s.options.Print(text)
	}
	s.running, s.held = running, nil
}

// Log adds an entry to the workspace's log. A log that can't be written stops nothing.
func (s *Session) Log(entry eventlog.Entry) {
	entry.Session = s.Directory.ID()
	if err := s.log.Append(entry); err != nil {
		s.logError.Do(func() { s.Say("the log is incomplete: " + fsutil.Printable(err.Error())) })
	}
}

// Record counts a refusal for the summary and logs it, unless it repeats an earlier one. The
// sandbox's own are recorded already; this is for a hook's veto or a task's denial.
func (s *Session) Record(denial sandbox.Denial) {
	decision, program := denial.Decision, fsutil.Printable(denial.Program)
	if decision.Op == "" {
		if denial.Note != "" && s.refusals.addOther(denial.Note) {
			s.Log(eventlog.Entry{Kind: eventlog.Notice, Message: strings.TrimPrefix(denial.Note, "ackit: ") + " [" + program + "]"})
		}
		return
	}
	if !s.refusals.add(decision, denial.Directory) {
		return
	}
	for _, watch := range s.refused {
		watch(decision)
	}
	action := string(decision.Op)
	if denial.Directory {
		action = "list"
	}
	s.Log(eventlog.Entry{
		Kind:    eventlog.Denied,
		Message: action + " " + s.Policy.Display(decision.Path) + ": " + s.Policy.Reason(decision) + " [" + program + "]",
		Denial: &eventlog.Denial{
			Op: decision.Op, Path: decision.Path, Program: denial.Program, Listing: denial.Directory,
			Rule: decision.Rule, Fix: s.Policy.Fix(decision),
		},
	})
}

// recordDenial is Record for the sandbox's own.
func (s *Session) recordDenial(denial sandbox.Denial) {
	if decision := denial.Decision; s.IsProbe != nil && s.IsProbe(decision) {
		text := fmt.Sprintf("refused %s %s, which the agent is known to try unasked", decision.Op, s.Policy.Display(decision.Path))
		if s.refusals.addOther(text) {
			s.Log(eventlog.Entry{Kind: eventlog.Notice, Message: text})
		}
		return
	}
	if denial.Note != "" && !denial.Delivered {
		s.refusals.keepNote(denial.Note)
	}
	s.Record(denial)
}

// TakeNotes hands over, once, the refusal notes that reached no stderr.
func (s *Session) TakeNotes() []string { return s.refusals.takeNotes() }
