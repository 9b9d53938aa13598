package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"ackit/guard"
)

var agreementSeeds = flag.Int("seeds", 8, "how many random workspaces TestCheckHookAndKernelAgree tries")

// For random trees, policies and sequences of operations, `ackit check`, the hook and the kernel
// give one answer. However names are moved and linked, no guarded text is read, and no protected
// file changes.
func TestCheckHookAndKernelAgree(t *testing.T) {
	inEachMode(t, func(t trial) {
		outcomes := map[string]bool{}
		for seed := range *agreementSeeds {
			t.dir = fmt.Sprint(filepath.Dir(t.dir), "/ws", seed)
			random := dice{rand.New(rand.NewPCG(uint64(seed), 0))}
			files := random.plantTree(t)
			policy := random.policy()
			t.must(os.WriteFile(filepath.Join(t.dir, guard.PolicyFileName), policy, 0o644))
			for _, file := range t.denied(guard.Read, files) {
				t.must(os.WriteFile(file, []byte("SECRET"), 0o644))
			}
			protected := t.denied(guard.Write, files)
			if inside, _ := t.output("ackit run --quiet --mode $MODE -- " + checkCommand(guard.Write, files)); !slices.Equal(t.deniedIn(inside), protected) {
				t.Fatalf("seed %d: outside a session, check protects %v, and inside: %s", seed, protected, inside)
			}
			before := snapshot(protected)

			output, status := t.output(fmt.Sprint("ackit run --quiet --mode $MODE -- walk-at-random ", seed, " 2>/dev/null"))
			if after := snapshot(protected); status != 0 || !maps.Equal(before, after) {
				t.Fatalf("seed %d, policy %s\nprotected before: %v\nand after: %v\n%s", seed, policy, before, after, output)
			}
			for line := range strings.Lines(output) {
				words := strings.Fields(line)
				outcomes[words[0]+" "+words[1]] = true
			}
		}
		// Refusing everything, or failing for other reasons, must not pass.
		for _, operation := range operations {
			if !outcomes[string(done)+" "+operation.name] || !outcomes[string(refused)+" "+operation.name] {
				t.Errorf("%s was not seen both done and refused", operation.name)
			}
		}
	})
}

func (t trial) must(err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// denied returns the files that `ackit check` denies outside any session.
func (t trial) denied(op guard.Op, files []string) []string {
	output, _ := t.output(checkCommand(op, files))
	return t.deniedIn(output)
}

func checkCommand(op guard.Op, files []string) string {
	return fmt.Sprintf("ackit check --json %s /dev/null %s", op, strings.Join(files, " "))
}

func (t trial) deniedIn(output string) (paths []string) {
	var results []checkResult
	if err := json.Unmarshal([]byte(output), &results); err != nil {
		t.Fatal(output)
	}
	for _, result := range results {
		if !result.Allowed {
			paths = append(paths, result.Path)
		}
	}
	return paths
}

func snapshot(files []string) map[string]string {
	state := map[string]string{}
	for _, file := range files {
		if info, err := os.Lstat(file); err == nil {
			state[file] = fmt.Sprint(info.Mode(), info.Size(), info.ModTime().UnixNano())
		}
	}
	return state
}

// dice draws from so few names that paths and rules often meet.
type dice struct{ *rand.Rand }

var randomNames = []string{"a", "b", "gen", "k.pem"}

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) pathOf(names ...string) string {
	path := pick(d, names...)
	for range pick(d, 0, 0, 1, 1, 2) {
		path += "/" + pick(d, names...)
	}
	return path
}

func (d dice) path() string { return d.pathOf(randomNames...) }

const block = "<!--BLOCK_ID:a-->\ntext\n<!--/BLOCK_ID:a-->\n"

// plantTree returns the regular files. Where two draws clash, the first stands.
func (d dice) plantTree(t trial) (files []string) {
	t.must(os.Mkdir(t.dir, 0o755))
	for range 24 {
		path := filepath.Join(t.dir, d.path())
		if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) || os.MkdirAll(filepath.Dir(path), 0o755) != nil {
			continue
		}
		switch roll := d.IntN(40); {
		case roll < 5:
			t.must(os.Symlink(filepath.Join(t.dir, d.path()), path))
		case roll < 20:
			t.must(os.Mkdir(path, 0o755))
		case roll == 20:
			t.must(errors.Join(os.Mkdir(path, 0o755), os.WriteFile(filepath.Join(path, guard.MarkerName), nil, 0o644)))
		default:
			t.must(os.WriteFile(path, []byte("plain"), 0o644))
			files = append(files, path)
		}
	}
	// A launch adds a rule for a file that declares a block, under its own name and its real one.
	if len(files)%2 == 1 {
		t.must(os.WriteFile(files[0], []byte(block), 0o644))
		t.must(os.Symlink(files[0], filepath.Join(t.dir, "AGENTS.md")))
	}
	return files
}

func (d dice) policy() []byte {
	entries := func(most int) []string {
		list := make([]string, d.IntN(most+1))
		for i := range list {
			list[i] = pick(d, d.path(), d.path(), "**/"+pick(d, randomNames...), d.pathOf(slices.Concat(randomNames, []string{"*", "*.pem", "{a,b}", "?"})...))
		}
		return list
	}
	type readGuard struct {
		Paths  []string `json:"paths"`
		Except []string `json:"except"`
	}
	policy, _ := json.Marshal(struct {
		ReadGuard  readGuard `json:"readGuard"`
		ReadOnly   []string  `json:"readOnlyPaths"`
		WriteRoots []string  `json:"writeRoots,omitzero"`
	}{readGuard{entries(3), entries(2)}, entries(1), pick(d, nil, nil, entries(4))})
	return policy
}
