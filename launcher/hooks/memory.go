package hooks

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"ackit/integrations"
	"ackit/integrations/hosts"
	"ackit/launcher/control"
)

// maxRemembered bounds what a session's processes can make their launcher keep.
const maxRemembered = 10_000

// Memory is what a launcher remembers between hooks. The zero value is ready for concurrent use.
type Memory struct {
	mutex sync.Mutex
	told  keySet
	// fired holds the hosts for which any hook has fired; wired holds the hosts, and their
	// conversations, for which a per-launch hook has.
	fired, wired keySet
}

type keySet map[[sha256.Size]byte]bool

func (s keySet) has(key string) bool { return s[sha256.Sum256([]byte(key))] }

func (s *keySet) add(key string) {
	if *s == nil {
		*s = keySet{}
	}
	if len(*s) < maxRemembered {
		(*s)[sha256.Sum256([]byte(key))] = true
	}
}

// FirstTime is for [Pipeline.FirstTime].
func (m *Memory) FirstTime(key string) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	first := !m.told.has(key)
	m.told.add(key)
	return first
}

// Admit records that a hook fired, and reports whether to act on it. An installed hook is ignored
// where the launch's own hook fires too. It counts in any other conversation, such as that of a
// second agent started from the shell.
func (m *Memory) Admit(q control.HookQuery, launchIsWired bool) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	host, conversation := q.Event.Host, q.Event.Host+"\x00"+q.Event.Session
	m.fired.add(host)
	if q.Wired {
		m.wired.add(host)
		m.wired.add(conversation)
		if q.Event.Kind == integrations.SubagentStart { // Copilot's subagent then goes by its own id
			m.wired.add(host + "\x00" + q.Event.Subagent)
		}
		return true
	}
	// Both hooks fire at once, so in a new conversation the installed one may arrive first.
	expectsWired := launchIsWired && (!m.wired.has(host) || mayOpenConversation(q.Event))
	return !expectsWired && !m.wired.has(conversation)
}

// mayOpenConversation is true of a session's start, and of every event on a host that tells of none.
func mayOpenConversation(event integrations.Event) bool {
	host, err := hosts.Lookup(event.Host)
	return event.Kind == integrations.SessionStart || err == nil && host.Dialect != nil &&
		!slices.ContainsFunc(host.Dialect.Hooks, func(h integrations.Hook) bool { return h.Kind == integrations.SessionStart })
}

// Fired reports whether one of the host's hooks has fired. With wired, only a per-launch one counts.
func (m *Memory) Fired(host string, wired bool) bool {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	return m.wired.has(host) || !wired && m.fired.has(host)
}

// forgetAfter is when a conversation outside a session gets a whole explanation again.
const forgetAfter = 24 * time.Hour

// firstTimeIn is [Pipeline.FirstTime] for hooks that have no launcher: each key is an empty file in dir.
func firstTimeIn(dir string) func(key string) bool {
	return func(key string) bool {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > forgetAfter {
				_ = os.Remove(filepath.Join(dir, entry.Name()))
			}
		}
		_ = os.MkdirAll(dir, 0o700)
		file, err := os.OpenFile(filepath.Join(dir, fmt.Sprintf("%.16x", sha256.Sum256([]byte(key)))), os.O_CREATE|os.O_EXCL, 0o600)
		if err == nil {
			file.Close()
		}
		return !errors.Is(err, fs.ErrExist)
	}
}
