package filter

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

// live feeds a stream the pieces, with a pause after each, and returns what each one released.
func live(f *Filter, pieces ...string) (released []string) {
	var renderer Renderer
	stream := f.NewStream()
	for _, piece := range pieces {
		f.Refresh()
		var out []byte
		for _, line := range append(stream.Write(piece), stream.Flush()...) {
			out = renderer.AppendExact(out, line)
		}
		released = append(released, string(out))
	}
	return released
}

func TestPauses(t *testing.T) {
	_, newFilter := project(t, sample...)
	for _, c := range [][2][]string{
		{{"\x1b[32mok\x1b[0m\r\n", "\x00\xff\n", "10%\r", "20%\r", "\n"}, {"\x1b[32mok\x1b[0m\r\n", "\x00\xff\n", "10%\r", "20%\r", "\n"}},
		{{"Name? ", "me\n"}, {"Name? ", "me\n"}},
		{{"gen/lib.go:1: error: SECRET\n", "  SECRET\n", "  SEC", "RET\nmine\n"}, {"gen/lib.go:1: error [guarded]\n", "", "", "mine\n"}},
		{{"gen/lib.go", ":1: error: SE", "CRET\r\n"}, {"gen/lib.go", "", "\r\ngen/lib.go:1: error [guarded]\r\n"}},
		{{"got " + guardedLine[:20], guardedLine[20:] + "\n"}, {"", "gen/lib.go:1: [guarded]\n"}},
		{{"--- gen/lib.go\n+++ gen/lib.go\n@@ -1 +1 @@\n", "-SECRET\n", "+SECRET\ndone\n"}, {"gen/lib.go: [guarded]\n", "", "done\n"}},
	} {
		if got := live(newFilter(), c[0]...); fmt.Sprintf("%q", got) != fmt.Sprintf("%q", c[1]) {
			t.Errorf("%q\n got %q\nwant %q", c[0], got, c[1])
		}
	}
}

func TestOrdinaryLinesAreNotHeldBack(t *testing.T) {
	_, newFilter := project(t, sample...)
	stream := newFilter().NewStream()
	for _, text := range []string{"=== RUN   TestA\n", "app/[id] x/main.go:1: error: mine\n", "  ➜  Local:   http://localhost:5173/\n", "\n"} {
		if lines := stream.Write(text); len(lines) != 1 {
			t.Errorf("%q released %d lines", text, len(lines))
		}
	}
}

func TestRegeneratedFileIsRecognised(t *testing.T) {
	dir, newFilter := project(t, sample...)
	f, text := newFilter(), "a line that was just generated\n"
	before := live(f, text)
	if err := os.WriteFile(dir+"/gen/new.go", []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	if after := live(f, text); before[0] != text || after[0] != "gen/new.go:1: [guarded]\n" {
		t.Errorf("before %q, after %q", before, after)
	}
}

func TestLongDiagnosticsAndLinesStayWithheld(t *testing.T) {
	_, newFilter := project(t, sample...)
	for _, text := range []string{
		"gen/lib.go:1: error: x\n" + strings.Repeat("  SECRET\n", 20*maxItemLines),
		"gen/lib.go:1: error: " + strings.Repeat("SECRET", maxLineBytes/2) + "\n",
	} {
		if got := applyInPieces(newFilter(), text+"mine\n", 32<<10); got != "gen/lib.go:1: error [guarded]\nmine\n" {
			t.Errorf("got %.200q", got)
		}
	}
	long := strings.Repeat("x", 2*maxLineBytes+5) + "\n"
	if got := applyInPieces(newFilter(), long, 32<<10); got != long {
		t.Errorf("a long line became %d lines", strings.Count(got, "\n"))
	}
}

func TestWindowIsBounded(t *testing.T) {
	_, newFilter := project(t, sample...)
	for _, first := range []string{"mine\n", "gen/lib.go:1: error: x\n"} {
		stream := newFilter().NewStream()
		stream.Write(first)
		for range 100 {
			stream.Write(strings.Repeat("  more\n", 200))
		}
		if len(stream.lines) > 2*maxItemLines {
			t.Errorf("after %q the window has %d lines", first, len(stream.lines))
		}
	}
}

func TestSourcesLargerThanTheIndex(t *testing.T) {
	defer func(limit int) { maxIndexed = limit }(maxIndexed)
	maxIndexed = 10
	var library strings.Builder
	for i := range 35 {
		fmt.Fprintf(&library, "func SECRET%d() int { return 1 }\n", i)
	}
	_, newFilter := project(t, txtar.File{Name: "gen/a.go", Data: []byte(library.String())}, sample[0])
	text := library.String() + guardedLine + "\n"
	if got := strings.Join(live(newFilter(), text, text), ""); strings.Contains(got, "SECRET") || strings.Count(got, Mark) != 2*36 {
		t.Errorf("got %s", got)
	}
}
