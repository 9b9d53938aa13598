package guard

import (
	"fmt"
	"strings"
	"testing"
)

// BenchmarkDecide is the policy's share of every open. It should not grow with the entries.
func BenchmarkDecide(b *testing.B) {
	shapes := []string{`"gen/%d"`, `"**/*.x%d"`, `"**/name%d"`, `"src/*/secret%d*"`, `"src/app/%d/**/key"`}
	for count := 10; count <= maxEntries; count *= 10 {
		entries := make([]string, count)
		for i := range entries {
			entries[i] = fmt.Sprintf(shapes[i%len(shapes)], i)
		}
		f := newFixture(b, files{projectFile: guarding(strings.Join(entries, ",")), "ws/src/app/web/main.go": ""})
		policy := f.load(Options{})
		for name, request := range map[string]Request{
			"read":    {Op: Read, Path: f.path("ws/src/app/web/main.go")},
			"write":   {Op: Write, Path: f.path("ws/src/app/web/main.go")},
			"outside": {Op: Read, Path: "/usr/lib/x86_64-linux-gnu/libc.so.6"}, // no marker is looked for
		} {
			b.Run(fmt.Sprintf("%s/entries=%d", name, count), func(b *testing.B) {
				if !policy.Decide(request).Allowed {
					b.Fatal("refused")
				}
				b.ReportAllocs()
				for b.Loop() {
					policy.Decide(request)
				}
			})
		}
	}
}

// BenchmarkLoad is the policy's share of a launch, and of each hook outside a session.
func BenchmarkLoad(b *testing.B) {
	f := newFixture(b, files{projectFile: guarding(`"gen", ".env*"`), "ws/gen/x": "", "ws/app/.env": "KEY=secret-value"})
	b.ReportAllocs()
	for b.Loop() {
		f.load(Options{})
	}
}
