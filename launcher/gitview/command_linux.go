package gitview

import (
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

// A command is what a user would call one: a git process, with those that it starts directly. It
// is done whole, or else undone.
type command struct {
	view       *View
	root       processID
	subcommand string
	// outer is the command that started this one through another program, such as a hook.
	outer   *command
	journal *journal // nil for any other program

	// mutex is held while one of its changes is judged.
	mutex sync.Mutex
	// refusal is the note that it was refused with, if it was.
	refusal  string
	isEnding bool
	// pending are the changes that git believes it has made to protected files.
	pending map[string]pendingChange
	// written are the protected files that have since been written for it.
	written      map[string]bool
	askedRemotes bool // which commits they have
}

func (p *process) command(v *View) *command {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.partOf == nil && p.isGit {
		p.partOf = v.processes.commandOf(v, p.pid)
	}
	if p.partOf == nil {
		p.partOf = &command{view: v}
	}
	return p.partOf
}

// commandOf returns the innermost command that a process is in, or nil.
func (all *processes) commandOf(v *View, pid int) *command {
	var roots []processID
	for wasGit := false; pid > 1 && pid != os.Getpid(); {
		var id processID
		id, pid = identify(pid)
		isGit := id.name == "git" || strings.HasPrefix(id.name, "git-")
		if isGit && wasGit {
			roots = roots[:len(roots)-1]
		}
		if isGit {
			roots = append(roots, id)
		}
		wasGit = isGit
	}
	all.mutex.Lock()
	defer all.mutex.Unlock()
	var c *command
	for _, root := range slices.Backward(roots) {
		if all.commands[root] == nil {
			subcommand, _ := parseGit(commandLine(root.pid))
			if root.name != "git" {
				subcommand = strings.TrimPrefix(root.name, "git-")
			}
			all.commands[root] = &command{view: v, root: root, subcommand: subcommand, outer: c, journal: newJournal(v)}
			go all.awaitEnd(all.commands[root])
		}
		c = all.commands[root]
	}
	return c
}

func (all *processes) awaitEnd(c *command) {
	for pause := 10 * time.Millisecond; c.root.isAlive(); pause = min(2*pause, 100*time.Millisecond) {
		time.Sleep(pause)
	}
	c.end()
	all.mutex.Lock()
	defer all.mutex.Unlock()
	delete(all.commands, c.root)
}

func (all *processes) finish() {
	all.mutex.Lock()
	commands := slices.Collect(maps.Values(all.commands))
	all.mutex.Unlock()
	for _, c := range commands {
		c.end()
	}
}

// end undoes a command that died between writing protected files and recording them in the index.
func (c *command) end() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if len(c.pending) > 0 {
		_ = c.journal.undo() // nobody is left to tell
	}
	c.pending = nil
	c.journal.discard()
}

// refuse undoes the command, and fails this call and every later change.
func (c *command) refuse(reason error) callout.Answer {
	note := fsutil.Printable(reason.Error()) + "."
	if c.journal == nil {
		return callout.Refusal(0, note)
	}
	c.pending = nil
	outcome := "Nothing was changed, whatever git says next."
	if err := c.journal.undo(); err != nil {
		outcome = "Not all that git had done could be undone (" + fsutil.Printable(err.Error()) + "); look at `git status`."
	}
	advice := "Ask the user to run this git command outside the session."
	if other, found := errors.AsType[*advisedError](reason); found {
		advice = other.advice
	}
	c.refusal = note + " " + outcome + " " + advice
	return callout.Refusal(0, c.refusal)
}

// An advisedError has a better way to go on than to ask the user.
type advisedError struct {
	error
	advice string
}

// journals yields the command's own, and those of the commands that it is a part of.
func (c *command) journals(yield func(*journal) bool) {
	for ; c != nil && c.journal != nil && yield(c.journal); c = c.outer {
	}
}
