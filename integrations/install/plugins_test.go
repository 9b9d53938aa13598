package install

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"ackit/guard/fsutil"
)

var updatePlugins = flag.Bool("update", false, "rewrite the plugin folders")

// The plugin folders hold what `ackit install` would write in a project.
func TestPluginFoldersMatchTheCode(t *testing.T) {
	for _, name := range []string{"claude", "codex", "cursor"} {
		dir := filepath.Join("..", "native", name)
		if !fsutil.Exists(filepath.Join(dir, "."+name+"-plugin", "plugin.json")) {
			t.Errorf("%s has no manifest", dir)
		}
		for file, want := range map[string]string{
			"hooks/hooks.json":      string(host(t, name).Install.Hooks[0].Content("ackit")),
			"skills/ackit/SKILL.md": skillText,
		} {
			path := filepath.Join(dir, file)
			if *updatePlugins {
				must(t, os.MkdirAll(filepath.Dir(path), 0o755))
				must(t, os.WriteFile(path, []byte(want), 0o644))
			}
			if read(path).before != want {
				t.Errorf("%s is out of date; run go test ./integrations/install -run Plugin -update", path)
			}
		}
	}
}
