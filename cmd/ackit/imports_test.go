package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayImport lists, for each tree of packages, the others that it may use. The longest key applies.
var mayImport = map[string][]string{
	"guard":             {},
	"sandbox":           {"guard"},
	"lifecycle":         {"guard/fsutil"},
	"lifecycle/session": {"guard", "lifecycle"},
	"integrations":      {"guard", "lifecycle", "internal"},
	"launcher":          {"guard", "sandbox", "lifecycle", "integrations", "internal"},
	"internal":          {"guard/fsutil"},
	"cmd":               {"guard", "sandbox", "lifecycle", "integrations", "launcher", "internal"},
}

// mustNotImport keeps knowledge of git, file formats and protocols out of the sandbox.
var mustNotImport = map[string][]string{
	"sandbox": {"guard/git", "guard/mask", "guard/toolcall", "guard/starter", "net/http", "crypto/tls", "os/exec"},
}

func TestImportRules(t *testing.T) {
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "ackit/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(out)) {
		imports := strings.Fields(line)
		name, tree := strings.TrimPrefix(imports[0], "ackit/"), ""
		for candidate := range mayImport {
			if inTree(name, candidate) && len(candidate) > len(tree) {
				tree = candidate
			}
		}
		if tree == "" {
			t.Errorf("%s has no import rule", name)
		}
		for _, imported := range imports[1:] {
			imported, isOurs := strings.CutPrefix(imported, "ackit/")
			if isOurs && !inTree(imported, tree) && !inTree(imported, mayImport[tree]...) || inTree(imported, mustNotImport[tree]...) {
				t.Errorf("%s must not import %s", name, imported)
			}
		}
	}
}

func inTree(name string, trees ...string) bool {
	return slices.ContainsFunc(trees, func(tree string) bool { return name == tree || strings.HasPrefix(name, tree+"/") })
}
