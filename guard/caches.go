package guard

import (
	"cmp"
	"encoding/xml"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"ackit/guard/fsutil"
)

// A cache is a directory that a toolchain fills as it works. None holds the toolchain's
// configuration or a directory on PATH, since those would run the agent's code outside.
type cache struct {
	// A missing cache is created if program is on PATH. Without a program, the session may create it:
	// such a tool is often run by an editor, or from a project's dependencies.
	program string
	dir     string
	parts   []string // what is writable inside dir; nil means all
}

func (l *loader) caches() []cache {
	env := l.env
	xdg, config := env.dir("XDG_CACHE_HOME", ".cache"), env.dir("XDG_CONFIG_HOME", ".config")
	either := func(variable, dir, name string) string { return cmp.Or(env.path(variable), under(dir, name)) }
	goEnv := l.settingsIn(either("GOENV", config, "go/env")) // from `go env -w`
	goPath, _, _ := strings.Cut(cmp.Or(env.path("GOPATH"), goEnv("GOPATH"), under(l.Home, "go")), string(filepath.ListSeparator))
	pip := l.settingsIn(env.path("PIP_CONFIG_FILE"), under(config, "pip/pip.conf"), under(l.Home, ".pip/pip.conf"))
	uv := l.settingsIn(either("UV_CONFIG_FILE", config, "uv/uv.toml"))
	yarn := l.settingsIn(under(l.Home, ".yarnrc.yml"), under(l.Home, ".yarnrc"))
	return append(l.pnpmCaches(), []cache{
		{"go", cmp.Or(env.path("GOCACHE"), goEnv("GOCACHE"), under(xdg, "go-build")), nil},
		{"go", cmp.Or(env.path("GOMODCACHE"), goEnv("GOMODCACHE"), under(goPath, "pkg/mod")), nil},
		{"go", under(goPath, "pkg/sumdb"), nil},
		{"go", under(config, "go/telemetry/local"), nil},
		{"go", under(config, "go/telemetry/upload"), nil},
		{"", under(xdg, "gopls"), nil},
		{"", under(xdg, "goimports"), nil},
		{"", either("GOLANGCI_LINT_CACHE", xdg, "golangci-lint"), nil},
		{"", either("STATICCHECK_CACHE", xdg, "staticcheck"), nil},
		{"cargo", env.dir("CARGO_HOME", ".cargo"), []string{"registry", "git", ".package-cache*", ".global-cache*"}},
		{"sccache", either("SCCACHE_DIR", xdg, "sccache"), nil},
		{"ccache", either("CCACHE_DIR", xdg, "ccache"), nil},
		{"npm", l.npmCache(), nil},
		{"npm", under(xdg, "node-gyp"), nil},
		{"", under(xdg, "typescript"), nil},
		{"", under(xdg, "prisma"), nil},
		{"", under(xdg, "prisma-nodejs"), nil},
		{"", under(xdg, "checkpoint-nodejs"), nil},
		{"yarn", cmp.Or(env.path("YARN_CACHE_FOLDER"), yarn("cacheFolder", "cache-folder"), under(xdg, "yarn")), nil},
		{"yarn", cmp.Or(env.path("YARN_GLOBAL_FOLDER"), yarn("globalFolder"), under(env.path("XDG_DATA_HOME"), "yarn/berry"), under(l.Home, ".yarn/berry")), nil},
		{"bun", either("BUN_INSTALL_CACHE_DIR", l.Home, ".bun/install/cache"), nil},
		{"deno", either("DENO_DIR", xdg, "deno"), nil},
		{"python3", cmp.Or(env.path("PIP_CACHE_DIR"), pip("cache-dir", "cache_dir"), under(xdg, "pip")), nil},
		{"uv", cmp.Or(env.path("UV_CACHE_DIR"), uv("cache-dir"), under(xdg, "uv")), nil},
		{"poetry", either("POETRY_CACHE_DIR", xdg, "pypoetry"), nil},
		{"", under(xdg, "matplotlib"), nil},
		{"", under(xdg, "black"), nil},
		{"", under(xdg, "pylint"), nil},
		{"mvn", cmp.Or(l.mavenRepository(), under(l.Home, ".m2/repository")), nil},
		{"gradle", env.dir("GRADLE_USER_HOME", ".gradle"), []string{"caches", "daemon", "native", "wrapper", "workers", "notifications", ".tmp"}},
		{"dotnet", either("NUGET_PACKAGES", l.Home, ".nuget/packages"), nil},
		{"zig", either("ZIG_GLOBAL_CACHE_DIR", xdg, "zig"), nil},
		{"composer", under(xdg, "composer"), nil},
		{"", under(xdg, "fontconfig"), nil},
		{"", under(xdg, "mesa_shader_cache"), nil},
		// gpg takes its locks here even to sign with an agent.
		{"", env.dir("GNUPGHOME", ".gnupg"), []string{".#lk*", "*.lock", "public-keys.d/{.#lk*,*.lock}"}},
	}...)
}

// settingsIn returns a look-up of the paths that the user's own configuration files set. The
// first file that has one of the keys counts. A project's files never do: a stranger wrote them.
func (l *loader) settingsIn(files ...string) func(keys ...string) string {
	return func(keys ...string) string {
		for _, file := range files {
			if file == "" || l.missing(file) || Within(l.real(file), l.Workspace) {
				continue
			}
			if values, _ := valuesOf(keys...)(readSettings(file)); len(values) > 0 {
				return l.configuredDir(values[len(values)-1])
			}
		}
		return ""
	}
}

// configuredDir returns nothing for a relative path, which lies in the project.
func (l *loader) configuredDir(value string) string {
	place, ok := l.configured("", value)
	if !ok || place.glob != "" || !filepath.IsAbs(place.path) {
		return ""
	}
	return place.path
}

// npmSetting takes the name of a setting as it is in a variable.
func (l *loader) npmSetting(name string, files ...string) string {
	rc := cmp.Or(l.env.path("npm_config_userconfig"), l.env.path("NPM_CONFIG_USERCONFIG"), under(l.Home, ".npmrc"))
	return cmp.Or(l.env.path("npm_config_"+name), l.env.path(strings.ToUpper("npm_config_"+name)),
		l.settingsIn(append([]string{rc}, files...)...)(strings.ReplaceAll(name, "_", "-")))
}

func (l *loader) npmCache() string { return cmp.Or(l.npmSetting("cache"), under(l.Home, ".npm")) }

func (l *loader) mavenRepository() string {
	var settings struct {
		Repository string `xml:"localRepository"`
	}
	_ = xml.Unmarshal([]byte(readSettings(under(l.Home, ".m2/settings.xml"))), &settings) // Maven can't use an invalid file either
	return l.configuredDir(strings.NewReplacer("${user.home}", "${HOME}", "${env.", "${").Replace(strings.TrimSpace(settings.Repository)))
}

// pnpmCaches follows pnpm, which tries a hard link into its home, and failing that keeps its store
// at the top of the project's filesystem. Refused both, it would put one in the project.
func (l *loader) pnpmCaches() []cache {
	const probe = "_tmp_*"
	home := PnpmHome(l.env)
	rc := under(l.env.dir("XDG_CONFIG_HOME", ".config"), "pnpm/rc")
	caches := []cache{
		{"pnpm", cmp.Or(l.npmSetting("cache_dir", rc), under(l.env.dir("XDG_CACHE_HOME", ".cache"), "pnpm")), nil},
		{"pnpm", under(l.env.dir("XDG_STATE_HOME", ".local/state"), "pnpm"), nil},
	}
	if store := l.npmSetting("store_dir", rc); store != "" {
		return append(caches, cache{"pnpm", store, nil})
	}
	caches = append(caches, cache{"pnpm", under(home, "store"), nil}, cache{"pnpm", home, []string{probe}})
	if deviceOf(l.Workspace) == deviceOf(home) || !l.installed("pnpm") {
		return caches
	}
	if top := topOfFilesystem(l.Workspace); top != l.Workspace {
		caches = append(caches, cache{"", top, []string{probe, ".pnpm-store"}})
	}
	return caches
}

// topOfFilesystem returns the highest directory above path, on its filesystem, that the user can write.
func topOfFilesystem(path string) (top string) {
	device := deviceOf(path)
	for dir := range upward(path) {
		if deviceOf(dir) != device {
			break
		}
		if syscall.Access(dir, unix.W_OK) == nil {
			top = dir
		}
	}
	return top
}

// deviceOf returns the filesystem that path is on, or would be.
func deviceOf(path string) uint64 {
	var status syscall.Stat_t
	for dir := range upward(cmp.Or(path, "/")) {
		if syscall.Stat(dir, &status) == nil {
			break
		}
	}
	return uint64(status.Dev) //nolint:unconvert // its type differs by system
}

func (l *loader) addCaches() {
	xdg := l.env.dir("XDG_CACHE_HOME", ".cache")
	for _, cache := range l.caches() {
		switch real := l.real(cmp.Or(cache.dir, "/")); {
		case cache.dir == "":
			continue
		case cache.parts == nil && (Within(l.Workspace, real) || Within(l.Home, real)):
			continue // a mistaken setting must not open all of that
		case fsutil.Exists(cache.dir):
		case l.installed(cache.program):
			l.Create = append(l.Create, cache.dir)
		case cache.program != "" || filepath.Dir(cache.dir) != xdg:
			continue
		}
		if cache.parts == nil {
			cache.parts = []string{"."}
		}
		l.builtIn(builtIn(Scratch, "a toolchain's cache"), cache.dir, cache.parts...)
	}
	if stores := StoresDir(l.env); stores != "" {
		l.Create = append(l.Create, stores)
		l.builtIn(builtIn(Scratch, "stores that only sessions use"), stores, ".")
	}
}

// fetchedBy are the files of a project that gets its own copy of a program, by a wrapper or by corepack.
var fetchedBy = map[string]string{"mvn": "mvnw", "gradle": "gradlew", "pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}

func (l *loader) installed(program string) bool {
	if file := fetchedBy[program]; file != "" && !l.missing(filepath.Join(l.Workspace, file)) {
		return true
	}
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
