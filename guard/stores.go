package guard

import (
	"cmp"
	"path/filepath"
)

// A Store is where a tool installs programs, which the user's own commands then run. A session
// gets one that is private to ackit in its place, and uses what the real one has through symlinks.
type Store struct {
	Variable string // it tells the tool where the store is
	Real     string
	Name     string // of the private one, in StoresDir
	// Linked matches what is installed in the real store. Copied names its small indexes.
	Linked string
	Copied []string
}

// StoresDir returns the directory of the private stores, or "" for a user without a home.
func StoresDir(environ []string) string {
	return under(environment(environ).dir("XDG_CACHE_HOME", ".cache"), "ackit/stores")
}

// Stores lists the stores that ackit knows, as the environment places them.
func Stores(environ []string) (stores []Store) {
	env := environment(environ)
	cache, data := env.dir("XDG_CACHE_HOME", ".cache"), env.dir("XDG_DATA_HOME", ".local/share")
	for _, store := range []Store{
		{"PRE_COMMIT_HOME", under(cache, "pre-commit"), "pre-commit", "", []string{"db.db"}},
		{"UV_TOOL_DIR", under(data, "uv/tools"), "uv-tools", "[^.]*/*", nil}, // uv skips a directory that is a symlink
		{"UV_PYTHON_INSTALL_DIR", under(data, "uv/python"), "uv-python", "[^.]*/*", nil},
		{"COREPACK_HOME", under(cache, "node/corepack"), "corepack", "v1/*/*", []string{"lastKnownGood.json"}},
		{"RUSTUP_HOME", under(env.home(), ".rustup"), "rustup", "toolchains/*", []string{"settings.toml"}},
		{"PLAYWRIGHT_BROWSERS_PATH", under(cache, "ms-playwright"), "playwright", "*-[0-9]*", nil},
		{"PUPPETEER_CACHE_DIR", under(env.home(), ".cache/puppeteer"), "puppeteer", "*/*", nil},
		{"CYPRESS_CACHE_FOLDER", under(cache, "Cypress"), "cypress", "*/Cypress", nil},
		{"MAVEN_USER_HOME", under(env.home(), ".m2"), "maven-wrapper", "wrapper/dists/*/*", nil},
		{"BAZELISK_HOME", under(cache, "bazelisk"), "bazelisk", "downloads/sha256/*", nil},
	} {
		// A relative path, or Playwright's "0", puts the store in the project.
		store.Real = cmp.Or(env.get(store.Variable), store.Real)
		if filepath.IsAbs(store.Real) && StoresDir(environ) != "" {
			stores = append(stores, store)
		}
	}
	return stores
}

// RuntimeDir returns the user's own $XDG_RUNTIME_DIR, or "".
func RuntimeDir(environ []string) string { return environment(environ).path("XDG_RUNTIME_DIR") }

// PnpmHome returns the directory of pnpm's global programs, its own versions and its default store.
func PnpmHome(environ []string) string {
	env := environment(environ)
	return cmp.Or(env.path("PNPM_HOME"), under(env.dir("XDG_DATA_HOME", ".local/share"), "pnpm"))
}
