package task

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/launcher/control"
	"ackit/launcher/task/internal/filter"
	"ackit/sandbox"
)

// streams connect a tool to its caller's descriptors. The tool gets them as they are, except that
// filtered output passes through a pipe, and a terminal through a pty. Only the launcher can read
// those, so the caller never sees what is unfiltered.
type streams struct {
	agent     *guard.Policy
	newFilter func() *filter.Filter // nil for raw output

	command sandbox.Command // its files
	passed  []*os.File      // what the launcher closes once the tool has its copies

	master, relay *os.File // the pty, and the socket that stands for it in the shim
	shimsRelay    *os.File
	exited        *os.File // closed when the tool's own process has ended
	exitSeen      *os.File
	pumps         []*pump

	mutex     sync.Mutex
	explained []string
	say       func(note string) // to the caller's standard error
}

// open returns the files for the shim: with a terminal, the pty's slave and its relay.
func (s *streams) open(withTerminal bool) (forShim []*os.File, err error) {
	if s.exitSeen, s.exited, err = os.Pipe(); err != nil || !withTerminal {
		return nil, err
	}
	master, slave, err := pty.Open()
	if err != nil {
		return nil, fmt.Errorf("can't allocate a pty: %w", err)
	}
	defer master.Close()
	s.command.Terminal = slave
	fd, err := duplicate(master)
	if err != nil {
		return nil, err
	}
	_ = unix.SetNonblock(fd, true) // so that closing it ends a write that waits
	s.master = os.NewFile(uintptr(fd), "pty")
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	s.relay, s.shimsRelay = os.NewFile(uintptr(pair[0]), "relay"), os.NewFile(uintptr(pair[1]), "relay")
	return []*os.File{s.command.Terminal, s.shimsRelay}, nil
}

// connect takes the numbers of the passed descriptors, and starts the pumps.
func (s *streams) connect(numbers []int) (err error) {
	if len(numbers) != len(s.passed) || len(numbers) < 3 || !slices.Equal(numbers[:3], []int{0, 1, 2}) {
		return errors.New("the standard streams were not passed")
	}
	s.command.Stdin, s.command.Extra = s.passed[0], map[int]*os.File{}
	for i := 3; i < len(numbers); i++ {
		s.command.Extra[numbers[i]] = s.passed[i]
	}
	if s.master != nil {
		if err := s.addPump(s.master, s.relay); err != nil {
			return err
		}
		go func() { _, _ = io.Copy(s.master, s.relay) }()
	}
	stdout, stderr := s.passed[1], s.passed[2]
	if s.command.Stdout, err = s.output(stdout); err != nil {
		return err
	}
	// One pipe keeps the order of `2>&1`.
	s.command.Stderr = s.command.Stdout
	if s.newFilter == nil || !sameFile(stdout, stderr) {
		if s.command.Stderr, err = s.output(stderr); err != nil {
			return err
		}
	}
	for _, p := range s.pumps {
		p.start()
	}
	return nil
}

// output returns what the tool writes to in place of the caller's file.
func (s *streams) output(callers *os.File) (*os.File, error) {
	if s.newFilter == nil || s.master != nil && sameFile(callers, s.command.Terminal) {
		return callers, nil
	}
	// The kernel checks a write in /proc against the writer's privileges, and the launcher has more.
	var filesystem unix.Statfs_t
	if err := unix.Fstatfs(int(callers.Fd()), &filesystem); err != nil || slices.Contains(kernelFilesystems, int64(filesystem.Type)) { //nolint:unconvert // its type differs by architecture
		return nil, errors.New("a tool's output can't go to a file in /proc or /sys")
	}
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, err
	}
	reader, writer := os.NewFile(uintptr(ends[0]), "output"), os.NewFile(uintptr(ends[1]), "output")
	s.passed = append(s.passed, reader, writer)
	return writer, s.addPump(reader, callers)
}

var kernelFilesystems = []int64{unix.PROC_SUPER_MAGIC, unix.SYSFS_MAGIC, unix.CGROUP_SUPER_MAGIC, unix.CGROUP2_SUPER_MAGIC}

func (s *streams) addPump(from, to *os.File) error {
	p, err := newPump(from, to, s.exitSeen)
	if err != nil {
		return err
	}
	p.newFilter, p.explain, p.isTerminal = s.newFilter, s.explain, from == s.master
	s.pumps = append(s.pumps, p)
	return nil
}

// explain tells the caller once about each rule that the filter has acted on.
func (s *streams) explain(rules []guard.Rule) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for _, note := range explainCuts(s.agent, rules) {
		if !slices.Contains(s.explained, note) {
			s.explained = append(s.explained, note)
			s.say(note)
		}
	}
}

// closeOwnCopies lets the other ends of the tool's files see it close them.
func (s *streams) closeOwnCopies() {
	control.CloseAll(s.passed)
	s.command.Terminal.Close()
	s.shimsRelay.Close()
}

// finish tells the pumps that the tool's own process has ended. The channel is closed once they
// have passed on all that it wrote.
func (s *streams) finish() <-chan struct{} {
	s.exited.Close()
	done := make(chan struct{})
	go func() {
		defer close(done)
		for _, p := range s.pumps {
			<-p.drained
		}
	}()
	return done
}

// close leaves a pump that has started to end by itself, at the end of its input.
func (s *streams) close() {
	s.closeOwnCopies()
	control.CloseAll([]*os.File{s.exited, s.exitSeen, s.master, s.relay})
	for _, p := range s.pumps {
		if p.drained == nil {
			p.close()
		}
	}
}

func sameFile(a, b *os.File) bool {
	infoA, errA := a.Stat()
	infoB, errB := b.Stat()
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}
