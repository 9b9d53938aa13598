package task

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"ackit/guard"
	"ackit/launcher/control"
)

const guardedLine = "const SECRET = compute(salt, 42)"

// reporter returns a function that gives the result of a run that printed those bytes and exited 0.
func reporter(t testing.TB) func(level guard.TaskOutput, limit int, stdout, stderr string) control.TaskResult {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	for name, content := range map[string]string{
		guard.PolicyFileName: `{"readGuard": {"paths": ["gen"]}, "commands": {"build": {"executable": "true", "includeAllowedSource": true}}}`,
		"gen/lib.go":         guardedLine + "\n",
		"src/main.go":        "\ufeffpackage main\r\n\x1b[2J\r\n",
		"src/logo.png":       "\x89PNG\x00",
	} {
		path := filepath.Join(dir, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), 0o644))
	}
	if err := errors.Join(err, os.Symlink("../gen/lib.go", dir+"/src/link.go")); err != nil {
		t.Fatal(err)
	}
	agent, err := guard.Load(guard.Options{Dir: dir})
	if err != nil {
		t.Fatal(err)
	}
	policy, err := agent.ForTask("build", "")
	if err != nil {
		t.Fatal(err)
	}
	return func(level guard.TaskOutput, limit int, stdout, stderr string) control.TaskResult {
		output := newCapture(limit)
		run := &report{task: agent.Tasks[0], agent: agent, policy: policy, output: output, started: time.Now()}
		run.task.Output = level
		for i, text := range []string{stdout, stderr} {
			fmt.Fprint(output.streams[i], text[:len(text)/2])
			fmt.Fprint(output.streams[i], text[len(text)/2:])
		}
		run.endOutput()
		return run.result(context.Background())
	}
}

func diagnosticAt(path, more string) string {
	return `{"version":1,"type":"diagnostic","path":"` + path + `","line":1,"severity":"error"` + more + "}\n"
}

func TestRecords(t *testing.T) {
	result := reporter(t)
	for _, c := range []struct {
		stdout  string
		outcome control.Outcome
		want    string
	}{
		{diagnosticAt("src/main.go", ""), control.Failed, "src/main.go:1: error\n    1 | package main\n    2 | \\x1b[2J\n"},
		{diagnosticAt("src/logo.png", ""), control.Failed, "no excerpt: the file is not UTF-8 text"},
		{diagnosticAt("src/link.go", ""), control.Failed, "gen/lib.go:1: error [guarded]\nackit:"},
		{diagnosticAt("gen/lib.go", `,"severity":"warning"`), control.Succeeded, "gen/lib.go:1: warning [guarded]"},
		{strings.Repeat(diagnosticAt("gen/lib.go", `,"severity":"note"`), 70) + diagnosticAt("gen/lib.go", `,"code":"E1"`), control.Failed, "error E1 [guarded]\ngen/lib.go:1: note"},
		{strings.Repeat(diagnosticAt("gen/lib.go", ""), 70), control.Failed, "[and 6 more]"},
		{"\ufeff" + `{ "type": "testSummary", "version": 1, "passed": 2 }` + "\r\n" + `{"version":1,"type":"testSummary","failed":1}`, control.Failed, "tests: 2 passed, 1 failed"},
		{`{"version":1,"type":"testSummary"}`, control.Succeeded, "no tests were run"},
		{`{"version":"1.2.3","type":"module"}`, control.Succeeded, "succeeded"},

		{`{"version":2,"type":"testSummary"}`, control.Malformed, `needs "version": 1`},
		{`{"version":1,"type":"SECRET"}`, control.Malformed, `needs the "type"`},
		{`{"version":1,"type":"testSummary","failed":-1}`, control.Malformed, `wrong kind of value for "failed"`},
		{diagnosticAt("a", `,"severity":"SECRET"`), control.Malformed, `needs the "severity"`},
		{diagnosticAt(strings.Repeat("a", maxRecordBytes), ""), control.Malformed, "longer than 64 KiB"},
	} {
		got := result(guard.OutputRecords, 1<<20, c.stdout, "")
		if text := got.Output + got.Verdict; got.Outcome != c.outcome || !strings.Contains(text, c.want) || strings.Contains(text, "SECRET") {
			t.Errorf("%.150s\ngave %s: %s\nwant %s: %s", c.stdout, got.Outcome, text, c.outcome, c.want)
		}
	}
}

func TestOutputCutShortShowsNoPartOfAGuardedLine(t *testing.T) {
	result, output := reporter(t), "mine\n"+guardedLine+"\n"
	for limit := len("mine\n"); limit < len(output); limit++ {
		if got := result(guard.OutputFiltered, limit, output, ""); got.Outcome != control.Overflowed || got.Output != "mine\n" {
			t.Errorf("limit %d gave %s: %q", limit, got.Outcome, got.Output)
		}
	}
	if got := result(guard.OutputRaw, len(output), output, ""); got.Outcome != control.Succeeded || got.Output != output {
		t.Errorf("output that just fits gave %s: %q", got.Outcome, got.Output)
	}
}

func TestFloodTakesLittleMemory(t *testing.T) {
	const limit = 2 << 20
	result, flood := reporter(t), strings.Repeat("y\n", limit/2+1)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := result(guard.OutputFiltered, limit, flood, "")
	runtime.ReadMemStats(&after)
	if got.Outcome != control.Overflowed || got.Output != flood[:2*overflowLines] {
		t.Errorf("%s, with %d bytes", got.Outcome, len(got.Output))
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 20*limit {
		t.Errorf("%d MiB were allocated", allocated>>20)
	}
	if got := result(guard.OutputFiltered, limit, flood[:limit/4], ""); got.Outcome != control.Succeeded || got.Output != flood[:limit/4] {
		t.Errorf("within the limit: %s, with %d bytes", got.Outcome, len(got.Output))
	}
}

func TestInterruptedFilterIsNoSuccess(t *testing.T) {
	agent, err := guard.Load(guard.Options{Dir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	run := &report{agent: agent, policy: agent, output: newCapture(100), started: time.Now()}
	run.task.Output = guard.OutputFiltered
	fmt.Fprintln(run.output.streams[0], "unfiltered")
	run.endOutput()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if got := run.result(ctx); got.Outcome != control.Cancelled || got.Status != 130 || got.Output != "" {
		t.Errorf("got %+v", got)
	}
}

// Whatever a task prints around a guarded line, the result is plain text without that line.
func FuzzResult(f *testing.F) {
	f.Add(diagnosticAt("gen/lib.go", `,"code":"TS1","column":3`), "\n", uint16(4096))
	f.Add(diagnosticAt("src/main.go", "")+`{"version":1,"type":"diagnostic","severity":"error","code":"`, `"}`, uint16(4096))
	f.Add(`{"version":1,"type":"diagnostic","severity":"error","path":"gen/`, `/../lib.go"}`, uint16(4096))
	f.Add(`{"version":1,"type":"testSummary","passed":1,"failed":0,"skipped":0}`+"\nsrc/main.go:1: error: ", "\n ^~~\n", uint16(90))
	f.Add("gen/lib.go:1:2: error: x\n\x1b[31m", "\r\x00\xff", uint16(4096))
	f.Add("error[E0308]: x\n --> src/main.go:1:1\n  |\n1 | ", "\nnote: y\n --> gen/lib.go:1:1\n", uint16(4096))
	f.Add("Traceback:\n  File \"src/link.go\", line 1\nValueError: ", "\npanic: x\n\ngoroutine 1:\nf()\n\tgen/lib.go:1 +0x1\n", uint16(4096))
	result := reporter(f)
	f.Fuzz(func(t *testing.T, before, after string, limit uint16) {
		printed := before + " " + guardedLine + " " + after
		for _, level := range []guard.TaskOutput{guard.OutputRecords, guard.OutputFiltered, guard.OutputRaw} {
			got := result(level, int(limit), printed, printed)
			text := got.Output + got.Verdict
			if level == guard.OutputRecords && strings.Contains(text, "SECRET") || level == guard.OutputFiltered && strings.Contains(text, guardedLine) {
				t.Errorf("%s let guarded text through: %q", level, text)
			}
			if !utf8.ValidString(text) || strings.ContainsAny(text, "\x00\a\b\x1b\r\u009b") {
				t.Errorf("%s gave more than plain text: %q", level, text)
			}
			if (got.Status == 0) != (got.Outcome == control.Succeeded) || (2*len(printed) > int(limit)) != (got.Outcome == control.Overflowed) {
				t.Errorf("%s gave %s with status %d", level, got.Outcome, got.Status)
			}
		}
	})
}
