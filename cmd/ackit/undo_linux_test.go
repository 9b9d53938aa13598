package main

import (
	"bufio"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"ackit/internal/asuser"
)

var undoSeeds = flag.Int("undo-seeds", 15, "how many random sessions are undone")

// changeAtRandom makes one change in the working directory. Few names are used, so that they
// collide, and many of the calls fail.
func changeAtRandom(random *rand.Rand, outside string) {
	names := []string{"a", "b", "c", "d e", "new\nline\xff"}
	anyPath := func() string {
		parts := make([]string, 1+random.IntN(3))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return strings.Join(parts, "/")
	}
	var existing []string
	_ = filepath.WalkDir(".", func(path string, _ fs.DirEntry, _ error) error { existing = append(existing, path); return nil })
	old := anyPath()
	if len(existing) > 1 {
		old = existing[1+random.IntN(len(existing)-1)]
	}
	other := []string{anyPath(), existing[random.IntN(len(existing))] + "/" + names[random.IntN(len(names))], existing[random.IntN(len(existing))]}[random.IntN(3)]
	content := []byte(fmt.Sprint(random.Int64N(9000) + 1000)) // all of one size
	write := func(path string, flags int) {
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
			return
		}
		if file, err := os.OpenFile(path, os.O_WRONLY|flags, 0o644); err == nil {
			_, _ = file.Write(content)
			file.Close()
		}
	}
	away := filepath.Join(outside, names[random.IntN(2)])
	changes := []func(){
		func() { write(other, os.O_CREATE|os.O_TRUNC) },
		func() { write(anyPath(), os.O_CREATE|os.O_EXCL) },
		func() { write(other, os.O_CREATE|os.O_EXCL) },
		func() { write(old, os.O_APPEND) },
		func() { write("temporary", os.O_CREATE); _ = os.Rename("temporary", old) },
		func() { // an edit that hides behind its former time
			if info, err := os.Stat(old); err == nil {
				write(old, 0)
				_ = os.Chtimes(old, info.ModTime(), info.ModTime())
			}
		},
		func() { _ = os.Truncate(old, random.Int64N(6)) },
		func() { _ = os.MkdirAll(other, 0o755) },
		func() { _ = os.MkdirAll(anyPath(), 0o750) },
		func() { _ = os.Remove(old) },
		func() { _ = os.RemoveAll(old) },
		func() { _ = unix.Rename(old, other) },
		func() { _ = unix.Rename(old, anyPath()) },
		func() { _ = unix.Renameat2(unix.AT_FDCWD, old, unix.AT_FDCWD, other, unix.RENAME_EXCHANGE) },
		func() { _ = os.Symlink(anyPath(), other) },
		func() { _ = unix.Mkfifo(other, 0o640) },
		func() { _ = os.Chmod(old, []fs.FileMode{0o755, 0o700, 0o555, 0o711}[random.IntN(4)]) },
	}
	if outside != "" { // only the session makes hard links, since undo does not bring them back
		changes = append(changes,
			func() { _ = os.Link(old, other) },
			func() { _ = os.Chmod(old, 0) },
			func() { _ = unix.Rename(old, away) },
			func() { _ = unix.Rename(away, other) },
			func() { _ = os.Link(old, away); write(away, os.O_APPEND) },
			func() { // a write to a deleted file
				if pinned, err := unix.Open(old, unix.O_PATH, 0); err == nil {
					_ = unix.Unlink(old)
					write(fmt.Sprint("/proc/self/fd/", pinned), os.O_TRUNC)
					unix.Close(pinned)
				}
			},
		)
	}
	changes[random.IntN(len(changes))]()
}

func init() {
	// random-changes SEED COUNT [OUTSIDE] prints its parent's id after each change.
	scriptPrograms["random-changes"] = func() {
		seed, _ := strconv.ParseUint(os.Args[1], 10, 64)
		count, _ := strconv.Atoi(os.Args[2])
		random := rand.New(rand.NewPCG(seed, uint64(len(os.Args))))
		for range count {
			changeAtRandom(random, os.ExpandEnv(strings.Join(os.Args[3:], "")))
			fmt.Println(os.Getppid())
		}
	}
}

// describeTree lists each path with its type, mode and content. It opens a closed directory for a moment.
func describeTree(t *testing.T, path string) (lines []string) {
	info, err := os.Lstat(path)
	if err != nil {
		t.Fatal(err)
	}
	if info.IsDir() && info.Mode().Perm()&0o500 != 0o500 {
		_ = os.Chmod(path, info.Mode()|0o500)
		defer os.Chmod(path, info.Mode()) //nolint:errcheck // a difference would show
	}
	content, _ := os.Readlink(path)
	if info.Mode().IsRegular() {
		text, _ := os.ReadFile(path)
		content = string(text)
	}
	lines = []string{fmt.Sprintf("%q %v %q", path, info.Mode(), content)}
	if info.IsDir() {
		entries, _ := os.ReadDir(path)
		for _, entry := range entries {
			lines = append(lines, describeTree(t, filepath.Join(path, entry.Name()))...)
		}
	}
	return lines
}

type undoLab struct {
	*testing.T
	top    string
	random *rand.Rand
}

func (l undoLab) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = l.top+"/ws", append(scratchEnviron(l.top), "TMPDIR="+l.top)
	return cmd
}

func (l undoLab) output(program string, args ...string) string {
	l.Helper()
	out, err := l.command(program, args...).CombinedOutput()
	if err != nil {
		l.Fatalf("%s %q: %v\n%s", program, args, err, out)
	}
	return string(out)
}

func (l undoLab) expect(want []string, when string) {
	l.Helper()
	if got := describeTree(l.T, l.top+"/ws"); !slices.Equal(got, want) {
		only := func(a, b []string) string {
			return strings.Join(slices.DeleteFunc(slices.Clone(a), func(line string) bool { return slices.Contains(b, line) }), "\n")
		}
		l.Fatalf("%s, missing:\n%s\nextra:\n%s", when, only(want, got), only(got, want))
	}
}

// runSession kills the launcher, the supervisor, both or neither, at a random change.
func (l undoLab) runSession(seed int, killLauncher, killSupervisor bool) {
	const count = 120
	cmd := l.command(ackitBinary, "run", "--", "random-changes", strconv.Itoa(seed), strconv.Itoa(count), "$TMPDIR")
	stdout, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		l.Fatal(err)
	}
	lines, moment := bufio.NewScanner(stdout), 10+l.random.IntN(count/2)
	for i := 0; lines.Scan(); i++ { // until no process of the session is left
		if parent, _ := strconv.Atoi(lines.Text()); i == moment && killSupervisor && parent > 1 {
			_ = syscall.Kill(parent, syscall.SIGKILL)
		}
		if i == moment && killLauncher {
			_ = cmd.Process.Kill()
		}
	}
	_ = cmd.Wait()
	for began := time.Now(); strings.Contains(l.output(ackitBinary, "changes"), "still running"); time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			l.Fatal("the session does not end")
		}
	}
}

// killUndo kills an undo once it has written down a random part of its work.
func (l undoLab) killUndo() {
	cmd := l.command(ackitBinary, "undo")
	pattern := l.top + "/home/.local/state/ackit/changes/*/*.undo-*/journal"
	earlier, _ := filepath.Glob(pattern)
	if err := cmd.Start(); err != nil {
		l.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	for size := l.random.Int64N(4000); len(ended) == 0; {
		if journals, _ := filepath.Glob(pattern); len(journals) > len(earlier) {
			if info, err := os.Stat(journals[len(journals)-1]); err == nil && info.Size() > size {
				_ = cmd.Process.Kill()
			}
		}
		time.Sleep(20 * time.Microsecond)
	}
}

func TestUndoRestoresTheTree(t *testing.T) {
	for seed := range *undoSeeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			l := undoLab{t, t.TempDir(), rand.New(rand.NewPCG(uint64(seed), 0))}
			t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwX", l.top).Run() })
			if err := errors.Join(os.Mkdir(l.top+"/ws", 0o755), os.Mkdir(l.top+"/home", 0o755)); err != nil {
				t.Fatal(err)
			}
			l.output("random-changes", strconv.Itoa(seed), "150")
			first := describeTree(t, l.top+"/ws")
			story := seed % 5
			l.runSession(seed, story == 1 || story == 3, story == 2 || story == 3)
			if story == 4 {
				l.killUndo()
				l.killUndo()
			}
			var changed []string
			if story == 0 {
				if changed = describeTree(t, l.top+"/ws"); slices.Equal(first, changed) {
					t.Fatal("the session changed nothing")
				}
			}
			said := l.output(ackitBinary, "undo")
			l.expect(first, "after the undo")
			if listed := l.output(ackitBinary, "changes"); !strings.Contains(listed, "no files differ") {
				t.Errorf("after the undo:\n%s", listed)
			}
			if story == 0 {
				l.output(ackitBinary, "undo", "--session", regexp.MustCompile(`undo-\w+`).FindString(said))
				l.expect(changed, "after undoing the undo")
				l.output(ackitBinary, "undo")
				l.expect(first, "after the second undo")
			}
		})
	}
}

func TestUndoAsOrdinaryUser(t *testing.T) {
	asuser.Rerun(t, ordinaryID, []string{"PATH=/usr/bin:/bin", binaryVariable + "=" + ackitBinary},
		"-test.run=TestUndoRestoresTheTree", fmt.Sprint("-undo-seeds=", *undoSeeds))
}
