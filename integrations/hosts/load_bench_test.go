package hosts

import (
	"os"
	"testing"

	"ackit/guard"
)

// BenchmarkFirstDecision is what each launch, and each hook outside a session, pays for the policy.
func BenchmarkFirstDecision(b *testing.B) {
	dir, environ := b.TempDir(), []string{"HOME=" + b.TempDir(), "PATH=" + os.Getenv("PATH")}
	b.ReportAllocs()
	for b.Loop() {
		policy, err := guard.Load(guard.Options{Dir: dir, Environ: environ, Agents: Agents(environ)})
		if err != nil {
			b.Fatal(err)
		}
		policy.Check(guard.Read, dir)
	}
}
