package gitview

import (
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"ackit/launcher/gitview/internal/odb"
)

// A process is a caller.
type process struct {
	processID
	isGit bool
	// subcommand and args are from git's command line.
	subcommand  string
	args        []string
	holdsConfig atomic.Bool // it is rewriting the configuration, and must read the real one
	// prepared is for the work before a fetch or a push, and settings are its result.
	prepared sync.Once
	settings string

	mutex     sync.Mutex
	refreshes map[*repository]*refresh
	partOf    *command
	// read are the guarded files for which it got a filler.
	read map[string]bool
	// standIns are those that it believes it has stored, each with the blob that it stands for.
	standIns map[string]odb.ID
}

type processID struct {
	pid     int
	started string
	name    string // it changes with exec
}

func procFile(pid int, name string) string { return "/proc/" + strconv.Itoa(pid) + "/" + name }

// identify returns a zero id for a process that has ended.
func identify(pid int) (id processID, parent int) {
	const state, parentField, startField = 0, 1, 19 // counted from after the name
	text := readStat(pid)
	start, end := strings.IndexByte(text, '('), strings.LastIndexByte(text, ')')
	fields := strings.Fields(text[end+1:])
	if start < 0 || len(fields) <= startField || fields[state] == "Z" {
		return processID{}, 0
	}
	parent, _ = strconv.Atoi(fields[parentField])
	return processID{pid, fields[startField], text[start+1 : end]}, parent
}

// readStat makes a third of the system calls of os.ReadFile, and is on the path of every call.
func readStat(pid int) string {
	fd, err := unix.Open(procFile(pid, "stat"), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return ""
	}
	defer unix.Close(fd)
	var content [1024]byte
	size, _ := unix.Read(fd, content[:])
	return string(content[:max(size, 0)])
}

func (id processID) isAlive() bool {
	now, _ := identify(id.pid)
	return now.pid != 0 && now.started == id.started
}

func commandLine(pid int) []string {
	content, _ := os.ReadFile(procFile(pid, "cmdline"))
	return strings.Split(strings.TrimSuffix(string(content), "\x00"), "\x00")
}

// parseGit skips git's own options.
func parseGit(line []string) (subcommand string, args []string) {
	takesValue := []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--super-prefix", "--config-env", "--attr-source", "--shallow-file"}
	for i := 1; i < len(line); i++ {
		if slices.Contains(takesValue, line[i]) {
			i++
		} else if !strings.HasPrefix(line[i], "-") {
			return line[i], line[i+1:]
		}
	}
	return "", nil
}

func (p *process) is(subcommands ...string) bool {
	return p.isGit && slices.Contains(subcommands, p.subcommand)
}

// has reports whether one of the options is given. A short one may be in a cluster, as in "-qa".
func (p *process) has(options ...string) bool {
	const takeValues = "mFCctSsupX"
	for _, arg := range p.args {
		name, _, _ := strings.Cut(arg, "=")
		switch {
		case arg == "--":
			return false
		case slices.Contains(options, name):
			return true
		case len(arg) < 2 || arg[0] != '-' || arg[1] == '-' || strings.ContainsAny(arg, " \n") && !strings.Contains(arg[:min(4, len(arg))], "m"):
			continue
		}
		for _, letter := range arg[1:] {
			if slices.Contains(options, "-"+string(letter)) {
				return true
			}
			if strings.ContainsRune(takeValues, letter) {
				break
			}
		}
	}
	return false
}

// operands returns the arguments that are no options, given the options that take a separate value.
func (p *process) operands(takeValues ...string) (operands []string) {
	for i := 0; i < len(p.args); i++ {
		if slices.Contains(takeValues, p.args[i]) {
			i++
		} else if !strings.HasPrefix(p.args[i], "-") {
			operands = append(operands, p.args[i])
		}
	}
	return operands
}

// dir is the working directory, which for git is the top of its checkout.
func (p *process) dir() string {
	dir, _ := os.Readlink(procFile(p.pid, "cwd"))
	return dir
}

func (p *process) getenv(name string) string {
	content, _ := os.ReadFile(procFile(p.pid, "environ"))
	for variable := range strings.SplitSeq(string(content), "\x00") {
		if value, found := strings.CutPrefix(variable, name+"="); found {
			return value
		}
	}
	return ""
}

func (p *process) noteStandIn(id, real odb.ID) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	if p.standIns == nil {
		p.standIns = map[string]odb.ID{}
	}
	p.standIns[id.String()] = real
}

// awaitsIndex reports whether the next index that the process writes needs our attention.
func (p *process) awaitsIndex(c *command) bool {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return len(p.read)+len(p.standIns) > 0 || len(c.pending) > 0
}

type processes struct {
	mutex    sync.Mutex
	byID     map[processID]*process
	commands map[processID]*command
	sweepAt  int
}

func (all *processes) get(pid int) *process {
	id, _ := identify(pid)
	all.mutex.Lock()
	defer all.mutex.Unlock()
	if p := all.byID[id]; p != nil {
		return p
	}
	if all.byID == nil {
		all.byID, all.commands = map[processID]*process{}, map[processID]*command{}
	}
	if len(all.byID) >= all.sweepAt {
		for known := range all.byID {
			if !known.isAlive() {
				delete(all.byID, known)
			}
		}
		all.sweepAt = 2*len(all.byID) + 64
	}
	p := &process{processID: id, isGit: id.name == "git", refreshes: map[*repository]*refresh{}}
	if p.isGit {
		p.subcommand, p.args = parseGit(commandLine(pid))
	}
	all.byID[id] = p
	return p
}
