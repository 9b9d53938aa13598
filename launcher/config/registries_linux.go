package config

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/sessiondir"
	"ackit/sandbox"
)

// A packageManager can tell which registries the user has set it to use, a company's mirror included.
type packageManager struct {
	// command runs offline in "/", where no project's settings are. $DIR is a directory with files.
	command []string
	files   map[string]string
	// hosts finds the registries in what it prints. Those that have no command for that name the
	// registry when they fail to reach it.
	hosts func(output string) []string
}

const pipScript = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
for url in [options.index_url, *options.extra_index_urls]:
    print("index", url)
    if url.rstrip("/") == PyPI.simple_url.rstrip("/"):
        print("index", "https://" + PyPI.file_storage_domain)
`

func packageManagers() map[string]packageManager {
	return map[string]packageManager{
		"npm": {command: []string{"npm", "config", "list", "--long"}, hosts: urlsAfter(`(?m)^(?:@\S+:)?registry = "`)},
		"pip": {command: []string{"python3", "-I", "-c", pipScript}, hosts: urlsAfter(`(?m)^index `)},
		"go":  {command: []string{"go", "env", "GOPROXY", "GOSUMDB"}, hosts: goHosts},
		"gem": {command: []string{"gem", "sources"}, hosts: gemHosts},
		"cargo": {
			command: []string{"cargo", "fetch", "--manifest-path", "$DIR/Cargo.toml", "--config", "net.retry=0"},
			files:   map[string]string{"Cargo.toml": "[package]\nname='p'\nversion='0.0.0'\n[lib]\npath='p.rs'\n[dependencies]\nackit-absent='1'\n[workspace]\n"},
			hosts:   cargoHosts,
		},
		"maven": {
			command: []string{"mvn", "--batch-mode", "-Dmaven.repo.local=$DIR/repository", "ackit:absent:1:goal"},
			hosts:   urlsAfter(`Downloading from \S+ `),
		},
	}
}

func urlsAfter(prefix string) func(string) []string {
	return func(output string) (entries []string) {
		for _, match := range regexp.MustCompile(prefix+"(https?://[^\\s\"`,|]+)").FindAllStringSubmatch(output, -1) {
			if to, err := guard.EndpointOf(match[1]); err == nil {
				entries = append(entries, to.Entry())
			}
		}
		return entries
	}
}

func goHosts(output string) []string {
	entries := urlsAfter("")(output)
	// GOSUMDB is "off", or NAME[+KEY] [URL].
	_, sums, _ := strings.Cut(output, "\n")
	if name, _, _ := strings.Cut(strings.TrimSpace(sums), "+"); strings.Contains(name, ".") && !strings.Contains(sums, "://") {
		entries = append(entries, name)
	}
	return entries
}

// gemHosts adds the index that Bundler looks for beside a source.
func gemHosts(output string) (entries []string) {
	for _, entry := range urlsAfter("(?m)^")(output) {
		entries = append(entries, entry, "index."+entry)
	}
	return entries
}

// cargoHosts adds the host for downloads, which only the index itself could name.
func cargoHosts(output string) (entries []string) {
	for _, entry := range urlsAfter("(?:download from|fetch) `")(output) {
		entries = append(entries, entry)
		if domain, found := strings.CutPrefix(entry, "index."); found {
			entries = append(entries, "static."+domain)
		}
	}
	return entries
}

// NpmRegistries returns the hosts that the user has set npm to use.
func NpmRegistries(policy *guard.Policy) ([]string, error) {
	return packageManagers()["npm"].registries(policy)
}

// WithRegistries fills in the presets of package managers, by asking each. That takes a moment, so
// only a launch and the commands that report on hosts do it.
func WithRegistries(policy *guard.Policy) (*guard.Policy, error) {
	names := policy.Network.Presets()
	if len(names) == 0 {
		return policy, nil
	}
	found, failures := make([][]string, len(names)), make([]error, len(names))
	var asking sync.WaitGroup
	for i, name := range names {
		asking.Go(func() { found[i], failures[i] = packageManagers()[name].registries(policy) })
	}
	asking.Wait()
	presets, warnings := map[string][]guard.HostPattern{}, slices.Clip(policy.Warnings)
	for i, name := range names {
		presets[name] = patterns(found[i])
		if errors.Is(failures[i], exec.ErrNotFound) { // a team's policy names tools that not everyone has
			warnings = append(warnings, fmt.Sprintf("@%s stands for no host: %v", name, failures[i]))
		} else if failures[i] != nil {
			return nil, fmt.Errorf("can't tell the hosts of @%s: %w; fix that, or list the hosts in its place", name, failures[i])
		}
	}
	return policy.Derive(func(p *guard.Policy) { p.Network, p.Warnings = p.Network.WithPresets(presets), warnings }), nil
}

// registries never runs a program that a session could have written, since its answer widens the policy.
func (m packageManager) registries(policy *guard.Policy) ([]string, error) {
	isWritable := func(path string) bool { return !filepath.IsAbs(path) || policy.Check(guard.Write, path).Allowed }
	dirs := slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), isWritable)
	for _, dir := range dirs {
		program := filepath.Join(dir, m.command[0])
		if _, err := exec.LookPath(program); err != nil || isWritable(program) {
			continue
		}
		environ := slices.DeleteFunc(policy.FilterEnv(os.Environ()), func(variable string) bool {
			return strings.HasPrefix(variable, "PATH=") || strings.HasPrefix(variable, "TMPDIR=")
		})
		output, exit, err := m.run(program, append(environ, "PATH="+strings.Join(dirs, ":")))
		entries := m.hosts(output)
		if err == nil && len(entries) == 0 && exit != (sandbox.Exit{}) {
			lines := strings.Split(strings.TrimSpace(output), "\n")
			err = fmt.Errorf("%s failed with %.200q", fsutil.Printable(program), lines[len(lines)-1])
		}
		return entries, err
	}
	return nil, &exec.Error{Name: m.command[0], Err: exec.ErrNotFound}
}

// run gives the program the user's settings to read, and no network.
func (m packageManager) run(program string, environ []string) (output string, exit sandbox.Exit, err error) {
	const patience, mostOutput = time.Minute, 1 << 20
	directory, err := sessiondir.New(os.Environ())
	if err != nil {
		return "", exit, err
	}
	defer directory.Remove()
	policy, err := guard.Load(guard.Options{Dir: directory.Temp(), Workspace: ".", Environ: os.Environ(), NoFiles: true, Session: directory.Path})
	if err != nil {
		return "", exit, err
	}
	plan, err := sandbox.NewPlan(policy.Derive(func(p *guard.Policy) {
		p.Rules = slices.DeleteFunc(slices.Clone(p.Rules), func(rule guard.Rule) bool { return rule.Effect == guard.Guard || rule.Effect == guard.Mask })
		p.Network.Lists = []guard.HostList{{}}
	}), sandbox.Auto)
	if err != nil {
		return "", exit, err
	}
	for name, content := range m.files {
		if err := os.WriteFile(filepath.Join(directory.Temp(), name), []byte(content), 0o600); err != nil {
			return "", exit, err
		}
	}
	printed, err := os.OpenFile(filepath.Join(directory.Path, "output"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return "", exit, err
	}
	defer printed.Close()
	command := sandbox.Command{Path: program, Env: append(environ, "TMPDIR="+directory.Temp()), Dir: "/", Stdout: printed, Stderr: printed}
	for _, arg := range m.command {
		command.Args = append(command.Args, strings.ReplaceAll(arg, "$DIR", directory.Temp()))
	}
	command.Args[0] = program
	session, err := sandbox.Start(plan, command)
	if err != nil {
		return "", exit, err
	}
	defer time.AfterFunc(patience, session.Kill).Stop()
	if exit, err = session.Wait(); err != nil {
		return "", exit, err
	}
	content, err := fsutil.ReadFile(printed.Name(), mostOutput)
	return string(content), exit, err
}
