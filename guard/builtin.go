package guard

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func (l *loader) addBuiltIns(options Options) {
	l.Rules = slices.Grow(l.Rules, 1024) // about as many as there are
	l.builtIn(builtIn(WriteRoot, "the workspace"), l.Workspace, ".")
	l.addCredentials()
	l.addScratch()
	l.addCaches()
	l.addOwnFiles()
	l.addEditorFiles()
	l.addGit()
	l.addSockets()
	for _, agent := range options.Agents {
		l.addAgent(agent)
	}
	l.addUnpackedAgents(options.Agents)
	if options.Session != "" {
		l.Session = l.real(options.Session)
	}
	l.Rules = append(l.Rules, sessionRules(&l.resolver, options.Session)...)
	for _, output := range options.Outputs {
		l.builtIn(builtIn(Grant, "an inherited output"), output, ".")
	}
}

// builtIn adds a rule for each of the entries, relative to base. Those that need an unknown base
// or home directory are left out.
func (l *loader) builtIn(rule Rule, base string, entries ...string) {
	for _, entry := range entries {
		for _, alternative := range expandBraces(entry) {
			if path, glob := splitPattern(alternative, base, l.Home); filepath.IsAbs(path) {
				rule.Glob = glob
				l.Rules = l.appendExpanded(l.Rules, rule, path)
			}
		}
	}
}

func (l *loader) addScratch() {
	sessions := SessionsDir(l.env)
	temps := []string{"/tmp", "/var/tmp"}
	if own := filepath.Dir(sessions); !slices.Contains(temps, own) {
		temps = append(temps, own)
	}
	for _, temp := range temps {
		l.builtIn(builtIn(Scratch, "shared temporary files").withID(SharedTempRule), temp, ".")
		l.builtIn(builtIn(Guard, "other sessions' files"), temp, sessionsName()+"/*")
		l.builtIn(builtIn(Control, "ackit's sessions"), temp, sessionsName())
	}
	l.builtIn(builtIn(Scratch, "shared memory").withID(SharedTempRule), "/dev", "shm", "mqueue")
	l.TempRecords = filepath.Join(sessions, "created")
	l.builtIn(builtIn(Scratch, "terminals"), "/dev", "tty", "ptmx", "pts")
	l.builtIn(builtIn(Scratch, "harmless devices"), "/dev", "null", "zero", "full", "random", "urandom")

	shield := builtIn(Shield, "not opened up by a temporary directory above it")
	l.builtIn(shield, l.Workspace, ".")
	l.builtIn(shield, l.Home, ".")
	for _, file := range l.Files {
		if filepath.Base(file) == PolicyFileName && Within(l.Workspace, filepath.Dir(file)) && !l.isTemporary(filepath.Dir(file)) {
			l.builtIn(shield, filepath.Dir(file), ".")
		}
	}
	if l.Repository != nil {
		l.builtIn(shield, l.Repository.Top, ".")
	}
	for _, mirror := range l.Mirrors {
		if mirror.Of == l.Workspace || mirror.Of == l.Home || l.Repository != nil && mirror.Of == l.Repository.Top {
			l.builtIn(shield, mirror.Path, ".")
		}
	}
}

func sessionRules(r *resolver, session string) []Rule {
	if session == "" {
		return nil
	}
	return slices.Concat(
		r.expand(builtIn(Except, "this session's files").withID(SessionRule), session),
		r.expand(builtIn(Socket, "this session's files").withID(SessionRule), filepath.Join(session, "control")),
		r.expand(builtIn(Grant, "the private $TMPDIR").withID(SessionRule), filepath.Join(session, "tmp")),
	)
}

// addOwnFiles protects ackit's own files, which decide what a later launch enforces.
func (l *loader) addOwnFiles() {
	policy := builtIn(Control, "ackit's policy")
	for _, dir := range l.policyDirs {
		if !l.isTemporary(dir) {
			l.builtIn(policy, dir, PolicyFileName)
		}
	}
	for _, file := range l.Files {
		l.builtIn(policy, file, ".")
	}
	l.builtIn(policy, l.Workspace, "**/"+PolicyFileName)
	if file := UserFile(l.env); file != "" {
		l.builtIn(policy, filepath.Dir(file), ".")
	}
	l.builtIn(builtIn(Control, "a marker").withID(MarkerFileRule), l.Workspace, "**/"+MarkerName)

	lifecycle := builtIn(Control, "the lifecycle file")
	l.builtIn(lifecycle, l.Workspace, DefaultLifecycleFile)
	for _, file := range l.LifecycleFiles {
		if file.Named {
			l.builtIn(lifecycle, file.Path, ".")
		}
	}
	l.builtIn(builtIn(Control, "ackit's state"), StateDir(l.env), ".")
	l.builtIn(builtIn(Guard, "the files that sessions changed, as they were before").withID(PrivateStateRule), ChangesDir(l.env), ".")
	l.builtIn(builtIn(Guard, "the user's channel to running sessions").withID(PrivateStateRule), LiveDir(l.env), ".")
	l.builtIn(builtIn(Guard, "sessions' context blocks"), StateDir(l.env), "lifecycle")
	l.builtIn(builtIn(Except, "the list of held markers"), l.HeldList, ".")
	l.builtIn(builtIn(Control, "ackit's wrappers"), l.env.dir("XDG_DATA_HOME", ".local/share"), "ackit/bin", "/usr/local/share/ackit/bin")
	if binary, err := os.Executable(); err == nil {
		l.builtIn(builtIn(Control, "ackit's binary"), binary, ".")
	}
}

var hostLookupSockets = []string{"run/nscd", "run/systemd/resolve", "run/avahi-daemon/socket"}

func (l *loader) addSockets() {
	l.builtIn(builtIn(Socket, "the SSH agent"), l.env.path("SSH_AUTH_SOCK"), ".")
	gpg := builtIn(Socket, "the GPG agent")
	l.builtIn(gpg, l.env.dir("GNUPGHOME", ".gnupg"), "S.{gpg-agent,gpg-agent.ssh,keyboxd}")
	runtime := cmp.Or(l.env.path("XDG_RUNTIME_DIR"), fmt.Sprintf("/run/user/%d", os.Getuid()))
	l.builtIn(gpg, runtime, "gnupg/**/S.{gpg-agent,gpg-agent.ssh,keyboxd}")
	l.builtIn(gpg.withID(HostLookupRule), runtime, "gnupg") // with dirmngr, which fetches keys from any host
	names := builtIn(Socket, "name services")
	l.builtIn(names, "/", "run/nslcd", "run/systemd/userdb", "var/lib/sss/pipes/nss")
	l.builtIn(names.withID(HostLookupRule), "/", hostLookupSockets...)
}

func (l *loader) addAgent(agent Agent) {
	add := func(effect Effect, what string, entries []string) {
		rule := builtIn(effect, agent.Name+"'s "+what)
		rule.Agent = agent.Name
		for _, entry := range entries {
			rule.Code = effect == Watched && slices.Contains(agent.Code, entry)
			if filepath.IsAbs(entry) || strings.HasPrefix(entry, "~/") {
				l.builtIn(rule, "", entry)
				continue
			}
			// Hosts look for project files in the working directory and above it.
			for _, dir := range l.policyDirs {
				if Within(dir, l.Workspace) || dir == l.dir && effect != Grant {
					l.builtIn(rule, dir, entry)
				}
			}
		}
	}
	add(Control, "hooks, plugins or commands", agent.Control)
	add(Guard, "daemon, which runs outside the sandbox", agent.Daemons)
	if !agent.Launched {
		add(Control, "hooks, plugins or commands", slices.Concat(agent.Watched, agent.Code))
		add(Guard, "login", agent.Logins)
		add(Guard, "transcripts", agent.Transcripts)
		return
	}
	l.Agents = append(l.Agents, agent)
	add(Watched, "settings, which only its own process may rewrite", agent.Watched)
	add(Watched, "code, which only its own process may unpack", agent.Code)
	first := len(l.Rules)
	add(Grant, "state", slices.Concat(agent.State, agent.Watched))
	// A stranger's repository could link a project's state directory to anywhere.
	l.Rules = append(l.Rules[:first], slices.DeleteFunc(l.Rules[first:], l.leavesWorkspace(l.Rules[first:]))...)
	for _, entry := range agent.State {
		if path, glob := splitPattern(entry, l.dir, l.Home); strings.HasSuffix(entry, "/") && glob == "" && filepath.IsAbs(path) && !Within(path, l.Workspace) {
			l.Create = append(l.Create, path)
		}
	}
}

// leavesWorkspace returns a test for the grants that lead through a symlink in the workspace.
func (l *loader) leavesWorkspace(grants []Rule) func(Rule) bool {
	var linked []string
	for _, grant := range grants {
		if target := l.real(grant.Path); target != grant.Path && Within(grant.Path, l.Workspace) {
			linked = append(linked, target)
		}
	}
	return func(grant Rule) bool { return slices.Contains(linked, grant.Path) }
}
