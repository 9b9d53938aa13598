package filter

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/tools/txtar"

	"ackit/guard"
)

// project writes the files, guards gen/, and returns the workspace and a maker of filters for it.
func project(t testing.TB, files ...txtar.File) (string, func() *Filter) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range append(files, txtar.File{Name: guard.PolicyFileName, Data: []byte(`{"readGuard": {"paths": ["gen"]},
		"commands": {"build": {"executable": "true", "diagnosticSummaries": {"E0308": "Types differ."}}}}`)}) {
		path := filepath.Join(dir, file.Name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, file.Data, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	policy, err := guard.Load(guard.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	task := policy.Tasks[0]
	forTask, err := policy.ForTask(task.Name, "")
	if err != nil {
		t.Fatal(err)
	}
	return dir, func() *Filter {
		return New(context.Background(), NewSources(policy, forTask, task.Grants), task.Dir, task.DiagnosticSummaries)
	}
}

// apply filters each text as a stream of its own, in one piece.
func apply(f *Filter, texts ...string) string {
	var out strings.Builder
	for _, text := range texts {
		out.WriteString(applyInPieces(f, text, len(text)))
	}
	return out.String()
}

func applyInPieces(f *Filter, text string, size int) string {
	var lines []Line
	stream := f.NewStream()
	for piece := range slices.Chunk([]byte(text), max(size, 1)) {
		lines = append(lines, stream.Write(string(piece))...)
	}
	var renderer Renderer
	var out []byte
	for _, line := range append(lines, stream.Close()...) {
		out = renderer.AppendPlain(out, line)
	}
	return string(out)
}

// Each archive in testdata is a project with a command to "run" and the text that we "want" kept.
// Everything in gen/ that must not come through holds the word SECRET.
func TestRealTools(t *testing.T) {
	archives, _ := filepath.Glob("testdata/*.txtar")
	for _, name := range archives {
		t.Run(strings.TrimSuffix(filepath.Base(name), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(name)
			if err != nil {
				t.Fatal(err)
			}
			script := map[string][]string{}
			for line := range strings.Lines(string(archive.Comment)) {
				verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
				script[verb] = append(script[verb], rest)
			}
			need(t, strings.Fields(script["needs"][0]))
			dir, newFilter := project(t, archive.Files...)
			var stdout, stderr bytes.Buffer
			cmd := exec.Command("sh", "-c", script["run"][0])
			cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
			_ = cmd.Run() // each of them fails
			raw := stdout.String() + stderr.String()
			if !strings.Contains(raw, "SECRET") {
				t.Fatalf("the control leaks nothing:\n%s", raw)
			}

			// Without the list of lines to fall back on, the layout alone must do.
			for _, layoutOnly := range []bool{false, true} {
				filter := newFilter()
				if layoutOnly && !strings.HasSuffix(name, "quotes.txtar") {
					filter.sources.index = newIndex()
					for _, file := range filter.listing().files {
						filter.sources.index.whole[file] = true
					}
				}
				got := apply(filter, stdout.String(), stderr.String())
				for _, size := range []int{1, 7, 100} {
					if streamed := applyInPieces(filter, stdout.String(), size) + applyInPieces(filter, stderr.String(), size); streamed != got {
						t.Errorf("in pieces of %d bytes:\n%s", size, streamed)
					}
				}
				if strings.Contains(got, "SECRET") {
					t.Error("guarded text came through")
				}
				for _, want := range script["want"] {
					if !strings.Contains(got, want) {
						t.Errorf("missing %q", want)
					}
				}
				if len(filter.Rules()) != 1 {
					t.Errorf("rules = %v, want the one that guards gen", filter.Rules())
				}
				if t.Failed() {
					t.Fatalf("raw:\n%s\nfiltered:\n%s", withoutEscapes(raw), got)
				}
				t.Log("\n" + got)
			}
		})
	}
}

func need(t *testing.T, programs []string) {
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
			t.Fatal(program, "is not installed")
		} else if err != nil {
			t.Skip(program, "is not installed")
		}
	}
}

const guardedLine = "const SECRET = compute(salt, 42)"

var sample = []txtar.File{
	{Name: "gen/lib.go", Data: []byte("\ufeff" + guardedLine + "\r\n")},
	{Name: "app/[id] x/main.go", Data: []byte("package main\n")},
}

func TestLines(t *testing.T) {
	dir, newFilter := project(t, sample...)
	if err := os.Symlink("gen", filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for in, want := range map[string]string{
		"link/lib.go:1:2: SECRET":                        "gen/lib.go:1:2: [guarded]",
		dir + "/app/../gen/lib.go:1: SECRET\r":           "gen/lib.go:1: [guarded]",
		"../../gen/lib.go:1: SECRET":                     "gen/lib.go:1: [guarded]",
		"example.com/p/gen/lib.go:1: SECRET":             "gen/lib.go:1: [guarded]",
		"gen/removed.go:1: warning: SECRET":              "gen/removed.go:1: warning [guarded]",
		"[ERROR] " + dir + "/gen/lib.go:[3,9] SECRET":    "gen/lib.go:3:9: [guarded]",
		"50%\rgen/lib.go:1: SECRET":                      "50%\ngen/lib.go:1: [guarded]",
		"app/[id] x/main.go:1: in gen/lib.go:1: SECRET":  "app/[id] x/main.go:1: in gen/lib.go:1: [guarded]",
		"app/[id] x/main.go:1: see gen/lib.go:1 as well": "app/[id] x/main.go:1: see gen/lib.go:1 as well",
		"said: " + guardedLine + ".":                     "gen/lib.go:1: [guarded]",
		"Error: SECRET\n ❯ f gen/lib.go:3:9":             "Error: [guarded]\n gen/lib.go:3:9: [guarded]",
		"12:30:45 listening on 127.0.0.1:80":             "12:30:45 listening on 127.0.0.1:80",
		"ok  \texample.com/p/gen\t0.1s":                  "ok  \texample.com/p/gen\t0.1s",
		"\x1b]0;title\a\x1b[31mred\x1b[0m\a caf\xe9":     `red\a caf\xe9`,
		"\x7fELF\x00SECRET\n\x00\x00":                    "[binary output withheld]",
	} {
		if got := apply(newFilter(), in); got != want+"\n" {
			t.Errorf("%q\n got %q\nwant %q", in, got, want+"\n")
		}
	}
}

func TestQuotesWithColoursAndCarriageReturns(t *testing.T) {
	for _, text := range []string{"\x1b[31mSECRET\x1b[0m of a coloured log\n", "the first SECRET line\rthe second SECRET line\r"} {
		_, newFilter := project(t, txtar.File{Name: "gen/log", Data: []byte(text)})
		if got, want := apply(newFilter(), text), "gen/log:1: [guarded]\n"; got != want {
			t.Errorf("%q\n got %q\nwant %q", text, got, want)
		}
	}
}

// Whatever surrounds a guarded line, it does not come through, and the result is plain text.
func FuzzApply(f *testing.F) {
	f.Add("gen/lib.go:1:2: error: x\n", "\n   ^~~\n")
	f.Add("error[E0308]: x\n --> app/[id] x/main.go:1:1\n  |\n1 | ", "\nnote: y\n --> gen/lib.go:1:1\n")
	f.Add("Traceback:\n  File \"gen/lib.go\", line 1\nValueError: ", "\nthread 'a' panicked at gen/lib.go:1:1:")
	f.Add("panic: ", "\n\ngoroutine 1:\nf()\n\tgen/lib.go:1 +0x1\n")
	f.Add("make: Entering directory '/'\n___\n", "\nError: x\n  at f (lib.go:1:1)\n\x1b[")
	_, newFilter := project(f, sample...)
	f.Fuzz(func(t *testing.T, before, after string) {
		got := apply(newFilter(), before+" "+guardedLine+" "+after)
		if strings.Contains(got, guardedLine) {
			t.Errorf("the guarded line came through: %q", got)
		}
		if !utf8.ValidString(got) || strings.ContainsAny(got, "\x00\x1b\r") {
			t.Errorf("not plain text: %q", got)
		}
	})
}

func BenchmarkApply(b *testing.B) {
	var library, output bytes.Buffer
	for i := range 100_000 {
		fmt.Fprintf(&library, "func Generated%d() int { return %d }\n", i, i)
	}
	for i := 0; output.Len() < 1<<20; i++ {
		fmt.Fprintf(&output, "gen/lib.go:%d:2: error: something\n\tdetail\nmain.go:%d:2: error: something else\n\tdetail\n", i, i)
	}
	_, newFilter := project(b, txtar.File{Name: "gen/lib.go", Data: library.Bytes()}, txtar.File{Name: "main.go"})
	b.SetBytes(int64(output.Len()))
	for b.Loop() {
		applyInPieces(newFilter(), output.String(), 64<<10)
	}
}
