package session

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"ackit/guard"
	"ackit/lifecycle"
)

func TestAResumedSessionLosesTheBlocksOfGuardedFiles(t *testing.T) {
	workspace, home := t.TempDir(), t.TempDir()
	environ := []string{"HOME=" + home}
	files := []string{filepath.Join(workspace, "AGENTS.md"), filepath.Join(home, "SKILL.md"), filepath.Join(t.TempDir(), "SKILL.md")}
	var read []lifecycle.Message
	for i, path := range files {
		text := fmt.Sprintf("<!--BLOCK_ID:%d-->\nSECRET\n<!--/BLOCK_ID:%[1]d-->\n", i)
		if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
		read = append(read, lifecycle.TextMessage(lifecycle.Tool, text))
	}
	launch := func(query ViewQuery, guarded ...string) (blocks int) {
		policy, err := guard.Load(guard.Options{Dir: workspace, Environ: environ, Flags: guard.Flags{DenyRead: guarded}})
		if err != nil {
			t.Fatal(err)
		}
		m := launchWith(policy, environ)
		reply, err := m.View(query, true)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Count(reply.Context, "SECRET")
	}
	launch(ViewQuery{Messages: read, Skills: files[1:]})
	for guarded := range len(files) + 1 {
		if got, want := launch(ViewQuery{}, files[:guarded]...), len(files)-guarded; got != want {
			t.Errorf("with %q guarded, the request has %d blocks, want %d", files[:guarded], got, want)
		}
	}
}
