package guard

import (
	"strings"
	"testing"
)

func TestToolAdmits(t *testing.T) {
	for _, c := range []struct{ name, subcommands, admitted, others string }{
		{"go", "test,vet", "test ./...|-C dir test|vet", "|doc test|run test|-C test doc|mod tidy"},
		{"pnpm", "test,run build", "test|run test|--filter web test|-r --filter=web run test|run -r build|test --watch", "exec test|--filter test exec cat|build|run run test|add test"},
		{"yarn", "test", "workspace web test|run test", "workspace test dlx"},
		{"uv", "run pytest", "run pytest -x|run --with pytest-cov pytest|-q run pytest", "run python|run --with pytest python|pytest"},
		{"cargo", "test", "+nightly test|--locked test", "run -- test"},
		{"make", "test", "-j 4 test|-C dir test", "clean test"},
	} {
		tool := Tool{Opening: Opening{Name: c.name}, Subcommands: strings.Split(c.subcommands, ",")}
		for want, lines := range map[bool]string{true: c.admitted, false: c.others} {
			for line := range strings.SplitSeq(lines, "|") {
				if tool.Admits(strings.Fields(line)) != want {
					t.Errorf("%s %s: want %v", c.name, line, want)
				}
			}
		}
	}
}

func TestBadTools(t *testing.T) {
	for entry, want := range map[string]string{
		`"go": {}`:                                         `needs "reads"`,
		`"go test": {"reads": []}`:                         `name it "go", with "subcommands": ["test"]`,
		`"./gradlew": {"reads": []}`:                       "by its name alone",
		`"..": {"reads": []}`:                              "can't name a tool",
		`"ackit": {"reads": []}`:                           "can't name a tool",
		`"go": {"reads": [], "subcommands": []}`:           "would never be used",
		`"go": {"reads": [], "subcommands": ["go test"]}`:  "the program's own name",
		`"go": {"reads": [], "subcommands": ["test,vet"]}`: "no pattern or list",
		`"go": {"reads": [], "output": "records"}`:         `"raw"`,
		`"go": {"reads": ["~/.ssh"]}`:                      "can grant only inside its own directory",
	} {
		f := newFixture(t, files{"ws/" + PolicyFileName: `{"tools": {` + entry + `}}`})
		if _, err := Load(Options{Dir: f.path("ws"), Environ: []string{"HOME=" + f.path("home")}}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", entry, err, want)
		}
	}
}
