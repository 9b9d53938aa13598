package launcher

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"ackit/guard/fsutil"
	"ackit/launcher/eventlog"
)

// maxHeld bounds the messages that wait for the command to end.
const maxHeld = 50

// messages are those for the user that came while the command had the terminal.
type messages struct {
	mutex   sync.Mutex
	holding bool
	held    []string
}

// warn shows printable text to the user: at once or, if the command is running, when it has ended.
func (s *session) warn(text string) {
	m := &s.messages
	m.mutex.Lock()
	defer m.mutex.Unlock()
	switch {
	case !m.holding:
		s.options.Print(text)
	case len(m.held) < maxHeld && !slices.Contains(m.held, text):
		m.held = append(m.held, text)
	}
}

// say is warn for what --quiet may leave out.
func (s *session) say(text string) {
	if !s.options.Quiet {
		s.warn(text)
	}
}

// holdMessages keeps messages off the terminal until the returned function is called.
func (s *session) holdMessages() (release func()) {
	m := &s.messages
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.holding = true
	return func() {
		m.mutex.Lock()
		defer m.mutex.Unlock()
		for _, text := range m.held {
			s.options.Print(text)
		}
		m.holding, m.held = false, nil
	}
}

// log adds an entry to the workspace's log. A log that can't be written stops nothing.
func (s *session) log(entry eventlog.Entry) {
	entry.Session = s.directory.ID()
	if err := s.logFile.Append(entry); err != nil {
		s.logFailed.Do(func() { s.say("the log is incomplete: " + fsutil.Printable(err.Error())) })
	}
}

func (s *session) logText(text string) { s.log(eventlog.NoticeEntry(text)) }

func (s *session) logAndWarn(text string) {
	s.logText(text)
	s.warn(text)
}

// announce says what the user must know before the command starts.
func (s *session) announce() {
	if plan := s.plan; plan.Fallback != "" {
		s.warn(strings.Join(append([]string{fmt.Sprintf("falling back to %s mode: %s", plan.Mode, plan.Fallback)}, plan.Limits...), "\n  "))
	}
	for _, warning := range s.policy().Warnings {
		s.say(warning)
	}
}
