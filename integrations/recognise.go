package integrations

import (
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// runners start the program or package that their first operand names. The values are the words
// that may come first, and the flags whose value is no such operand.
var runners = map[string]struct{ verbs, valueFlags []string }{
	"npx":  {valueFlags: npmValueFlags},
	"npm":  {verbs: []string{"exec", "x"}, valueFlags: npmValueFlags},
	"pnpm": {verbs: []string{"dlx", "exec"}, valueFlags: []string{"--package", "-C", "--dir"}},
	"pnpx": {valueFlags: []string{"--package"}},
	"yarn": {verbs: []string{"dlx", "exec"}, valueFlags: []string{"-p", "--package"}},
	"bunx": {valueFlags: []string{"-p", "--package"}},
	"bun":  {verbs: []string{"x", "run"}, valueFlags: []string{"-p", "--package"}},
	"node": {valueFlags: []string{"-r", "--require", "--import"}},
	"uvx":  {valueFlags: []string{"--from", "--with", "-p", "--python"}},
	"pipx": {verbs: []string{"run"}, valueFlags: []string{"--spec", "--python"}},
	"env":  {valueFlags: []string{"-u", "--unset", "-C", "--chdir"}},
	"nice": {valueFlags: []string{"-n"}},

	"nohup":   {},
	"timeout": {valueFlags: []string{"-s", "--signal"}},
}

var npmValueFlags = []string{"-p", "--package", "--prefix", "--registry", "--cache", "-w", "--workspace"}

// Recognise returns the host that a command line starts, or nil, and the index at which the host's
// own arguments begin. It sees through paths, symlinks and runners such as npx. It runs nothing.
func Recognise(hosts []*Host, command []string) (host *Host, args int) {
	for at := 0; at < len(command); at = operand(command, at) {
		if host := identify(hosts, command[at]); host != nil {
			at++
			if awaitsDashes(command[:at]) && at < len(command) && command[at] == "--" {
				at++
			}
			return host, at
		}
	}
	return nil, 0
}

// awaitsDashes is true of an npm command line that will take flags as its own until it meets "--".
func awaitsDashes(program []string) bool {
	return slices.ContainsFunc(program, func(word string) bool { return filepath.Base(word) == "npm" }) && !slices.Contains(program, "--")
}

// operand returns the index of what the runner at command[at] starts, or len(command).
func operand(command []string, at int) int {
	runner, ok := runners[filepath.Base(command[at])]
	if !ok {
		return len(command)
	}
	for at++; at < len(command); at++ {
		switch word := command[at]; {
		case slices.Contains(runner.valueFlags, word):
			at++
		case strings.IndexAny(word, "-0123456789") == 0, strings.Contains(word, "="), slices.Contains(runner.verbs, word):
		default:
			return at
		}
	}
	return len(command)
}

// identify goes by the package that the program lies in before its name, since forks share names.
func identify(hosts []*Host, word string) *Host {
	resolved := word
	if path, err := exec.LookPath(word); err == nil {
		resolved = path
	}
	if path, err := filepath.EvalSymlinks(resolved); err == nil {
		resolved = path
	}
	name := withoutVersion(word)
	for _, matches := range []func(*Host) bool{
		func(h *Host) bool { return slices.ContainsFunc(h.Packages, inPackage(resolved)) },
		func(h *Host) bool { return slices.Contains(h.Packages, name) },
		func(h *Host) bool { // uv and pipx keep a tool in PACKAGE/bin
			return slices.Contains(h.Packages, filepath.Base(filepath.Dir(filepath.Dir(resolved)))) && slices.Contains(h.Agent.Programs, filepath.Base(resolved))
		},
		func(h *Host) bool { return slices.Contains(h.Agent.Programs, filepath.Base(name)) },
		func(h *Host) bool { return slices.Contains(h.Agent.Programs, filepath.Base(resolved)) },
	} {
		if i := slices.IndexFunc(hosts, matches); i >= 0 {
			return hosts[i]
		}
	}
	return nil
}

// inPackage reports whether the innermost npm package around path is the given one, or its build for
// a platform.
func inPackage(path string) func(string) bool {
	const modules = "/node_modules/"
	at := strings.LastIndex("/"+path, modules)
	return func(pkg string) bool {
		if at < 0 {
			return false
		}
		rest, ok := strings.CutPrefix(path[at+len(modules)-1:], pkg)
		return ok && (strings.HasPrefix(rest, "/") || strings.HasPrefix(rest, "-linux") || strings.HasPrefix(rest, "-darwin"))
	}
}

// withoutVersion turns "@scope/name@1.2" into "@scope/name".
func withoutVersion(word string) string {
	if at := strings.LastIndex(word, "@"); at > 0 && !strings.Contains(word[at:], "/") {
		return word[:at]
	}
	return word
}
