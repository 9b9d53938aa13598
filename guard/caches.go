package guard

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"ackit/guard/fsutil"
)

// A cache is a directory that a toolchain fills as it works. None holds the toolchain's
// configuration or a directory on PATH, since those would run the agent's code outside.
type cache struct {
	program string // a missing cache is created if this is installed
	dir     string
	parts   []string // what is writable inside dir; nil means all
}

func (l *loader) caches() []cache {
	env := l.env
	xdg, data := env.dir("XDG_CACHE_HOME", ".cache"), env.dir("XDG_DATA_HOME", ".local/share")
	goPath := env.dir("GOPATH", "go")
	goPath, _, _ = strings.Cut(goPath, string(filepath.ListSeparator))
	either := func(variable, dir, name string) string { return cmp.Or(env.path(variable), under(dir, name)) }
	return []cache{
		{"go", either("GOCACHE", xdg, "go-build"), nil},
		{"go", either("GOMODCACHE", goPath, "pkg/mod"), nil},
		{"go", under(goPath, "pkg/sumdb"), nil},
		{"go", under(env.dir("XDG_CONFIG_HOME", ".config"), "go/telemetry/local"), nil},
		{"go", under(env.dir("XDG_CONFIG_HOME", ".config"), "go/telemetry/upload"), nil},
		{"gopls", under(xdg, "gopls"), nil},
		{"gopls", under(xdg, "goimports"), nil},
		{"golangci-lint", either("GOLANGCI_LINT_CACHE", xdg, "golangci-lint"), nil},
		{"staticcheck", under(xdg, "staticcheck"), nil},
		{"cargo", env.dir("CARGO_HOME", ".cargo"), []string{"registry", "git", ".package-cache*", ".global-cache*"}},
		{"sccache", either("SCCACHE_DIR", xdg, "sccache"), nil},
		{"ccache", either("CCACHE_DIR", xdg, "ccache"), nil},
		{"npm", l.npmCache(), nil},
		{"npm", under(xdg, "node-gyp"), nil},
		{"pnpm", under(xdg, "pnpm"), nil},
		{"pnpm", under(data, "pnpm/store"), nil},
		{"yarn", either("YARN_CACHE_FOLDER", xdg, "yarn"), nil},
		{"yarn", under(l.Home, ".yarn/berry"), nil},
		{"bun", either("BUN_INSTALL_CACHE_DIR", l.Home, ".bun/install/cache"), nil},
		{"deno", either("DENO_DIR", xdg, "deno"), nil},
		{"python3", either("PIP_CACHE_DIR", xdg, "pip"), nil},
		{"uv", either("UV_CACHE_DIR", xdg, "uv"), nil},
		{"poetry", under(xdg, "pypoetry"), nil},
		{"mvn", under(l.Home, ".m2/repository"), nil},
		{"gradle", env.dir("GRADLE_USER_HOME", ".gradle"), []string{"caches", "daemon", "native", "wrapper", "workers", "notifications", ".tmp"}},
		{"dotnet", either("NUGET_PACKAGES", l.Home, ".nuget/packages"), nil},
		{"zig", either("ZIG_GLOBAL_CACHE_DIR", xdg, "zig"), nil},
		{"composer", under(xdg, "composer"), nil},
		// gpg takes its locks here even to sign with an agent.
		{"", env.dir("GNUPGHOME", ".gnupg"), []string{".#lk*", "*.lock", "public-keys.d/{.#lk*,*.lock}"}},
	}
}

func (l *loader) npmCache() string {
	return cmp.Or(l.env.path("npm_config_cache"), l.env.dir("NPM_CONFIG_CACHE", ".npm"))
}

func (l *loader) addCaches() {
	for _, cache := range l.caches() {
		if cache.dir == "" {
			continue
		}
		if !fsutil.Exists(cache.dir) {
			if !l.installed(cache.program) {
				continue
			}
			l.Create = append(l.Create, cache.dir)
		}
		if cache.parts == nil {
			cache.parts = []string{"."}
		}
		l.builtIn(builtIn(Scratch, "a toolchain's cache"), cache.dir, cache.parts...)
	}
}

func (l *loader) installed(program string) bool {
	return program != "" && slices.ContainsFunc(filepath.SplitList(l.env.get("PATH")), func(dir string) bool {
		return filepath.IsAbs(dir) && !l.look(dir).missing && syscall.Access(dir+"/"+program, 0) == nil
	})
}

// addUnpackedAgents protects the other agents that npx keeps in npm's cache.
func (l *loader) addUnpackedAgents(agents []Agent) {
	links, _ := filepath.Glob(under(l.npmCache(), "_npx/*/node_modules/.bin/*"))
	for _, link := range links {
		for _, agent := range agents {
			if !agent.Launched && slices.Contains(agent.Programs, filepath.Base(link)) {
				l.builtIn(builtIn(Control, agent.Name+"'s code"), filepath.Dir(filepath.Dir(link)), ".")
			}
		}
	}
}
