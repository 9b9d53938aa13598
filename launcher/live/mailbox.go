// Package live is the user's channel to running sessions, for `ackit allow` and `ackit reload`.
//
// Each launcher has a mailbox: a directory in ackit's state, which no sandbox may read or change in
// any mode. A request is a file there, so it waits for a launcher that is stopped, and a FIFO wakes
// one that runs. A socket would not do: older kernels can't keep a session from connecting to one.
package live

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"ackit/guard"
	"ackit/launcher/config"
)

// version is that of a mailbox's files.
const version = 1

const (
	statusName    = "status.json"
	bellName      = "bell"
	requestSuffix = ".request"
	replySuffix   = ".reply"
)

// A Status is what a launcher says about its session.
type Status struct {
	Version   int    `json:"version"`
	ID        string `json:"id"`
	Machine   string `json:"machine"`
	PID       int    `json:"pid"`
	Workspace string `json:"workspace"`
	// Fixed says why the policy can't be replaced, if it can't.
	Fixed string `json:"fixed,omitempty"`
	// Options build the session's policy again.
	Options config.Options `json:"options"`
	// Digest is that of the policy files, as the session has them.
	Digest     string            `json:"digest"`
	Allowances []guard.Allowance `json:"allowances,omitempty"`
}

// A Request changes a session's policy, in one step.
type Request struct {
	Reload bool `json:"reload,omitempty"`
	// Revoke ends the earlier allowances.
	Revoke bool              `json:"revoke,omitempty"`
	Allow  []guard.Allowance `json:"allow,omitempty"`
	// Saved is set if Allow is in the files, and so comes with Reload.
	Saved bool `json:"saved,omitempty"`
	// Deferred is set if nobody waits for the reply.
	Deferred bool `json:"deferred,omitempty"`
}

// A Reply says how it went. With an Error, the policy is as it was.
type Reply struct {
	Error    string   `json:"error,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

// A Mailbox is the launcher's end.
type Mailbox struct {
	dir  string
	bell *os.File

	mutex  sync.Mutex
	status Status
	answer func(Request, *Status) Reply // nil before Serve and after Close
}

// Open makes a session's mailbox. Requests wait in it until [Mailbox.Serve].
func Open(environ []string, status Status) (*Mailbox, error) {
	status.Version, status.PID = version, os.Getpid()
	status.Machine, _ = os.Hostname()
	m := &Mailbox{dir: filepath.Join(guard.LiveDir(environ), status.ID), status: status}
	err := os.MkdirAll(m.dir, 0o700)
	if err == nil {
		err = syscall.Mkfifo(filepath.Join(m.dir, bellName), 0o600)
	}
	if err == nil {
		m.bell, err = os.OpenFile(filepath.Join(m.dir, bellName), os.O_RDWR, 0)
	}
	if err == nil {
		err = writeJSON(filepath.Join(m.dir, statusName), status)
	}
	if err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Serve answers requests, one at a time, until Close. answer may change the status.
func (m *Mailbox) Serve(answer func(Request, *Status) Reply) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.answer = answer
	go func() {
		for rings := make([]byte, 64); ; {
			if _, err := m.bell.Read(rings); err != nil {
				return
			}
			m.Drain()
		}
	}()
}

// Drain returns once the requests that are waiting have been answered, oldest first.
func (m *Mailbox) Drain() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	entries, _ := os.ReadDir(m.dir)
	for _, entry := range entries {
		name, isRequest := strings.CutSuffix(filepath.Join(m.dir, entry.Name()), requestSuffix)
		if !isRequest || m.answer == nil {
			continue
		}
		var request Request
		err := readJSON(name+requestSuffix, &request)
		if os.Remove(name+requestSuffix) != nil {
			continue // it was withdrawn
		}
		reply := Reply{Error: fmt.Sprint("the request can't be read: ", err)}
		if err == nil {
			reply = m.answer(request, &m.status)
		}
		_ = writeJSON(filepath.Join(m.dir, statusName), m.status)
		_ = writeJSON(name+replySuffix, reply) // without it, the sender reports that none came
	}
}

// Close removes the mailbox.
func (m *Mailbox) Close() {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	m.answer = nil
	m.bell.Close()
	_ = os.RemoveAll(m.dir)
}

func writeJSON[T Status | Request | Reply](path string, value T) error {
	text, err := json.Marshal(value)
	if err == nil {
		err = os.WriteFile(path+".partial", text, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".partial", path)
	}
	return err
}

func readJSON[T Status | Request | Reply](path string, value *T) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, value)
}
