package integrations

import (
	"errors"
	"fmt"
	"slices"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// A Launch is one start of a host. [Launch.Prepare] lets the host's steps change it.
type Launch struct {
	Host   *Host
	Policy *guard.Policy
	// Ackit is the absolute path of ackit's own program.
	Ackit string
	// Dir is where this launch's files go: readable from inside, but not writable. Scratch is
	// writable from inside. Both are made on demand, and end with the session.
	Dir, Scratch string

	// Program is the command line up to the host's own arguments, and Args is the rest. Program is
	// empty for a host named with --agent, which only Env can reach.
	Program, Args []string
	Env           []string

	// Hooks is false under --no-hooks.
	Hooks  bool
	Strict bool
	// Gateway, under --gateway, returns the URL that stands for a provider's base URL.
	Gateway func(upstream string) (string, error)
	// Context returns the blocks and context files for [Host.Instruct].
	Context func() (string, error)
	// HasBlocks is set if the workspace declares context blocks.
	HasBlocks bool

	// Utility is set by Prepare if the host is only to print its help, log in or the like.
	Utility bool
	// EditsSettings is set by Prepare if no model runs, so that any change to the host's settings is
	// the user's own, as with `claude mcp add`.
	EditsSettings bool
	// Wired is set by Prepare if the hooks will be loaded.
	Wired bool
	// Notices are lines to show the user before the host starts.
	Notices []string
	// Confirm, if Prepare sets it, runs after the session. It fails if the host ignored its set-up.
	Confirm func() error

	argsChanged bool
	atExit      []func() error
}

// [Host.Wire] wraps one of these when the launch can go ahead, but without per-launch hooks.
var (
	ErrNotWired = errors.New("its hooks can't be added for one launch")
	ErrHooksOff = errors.New("switches its hooks off") // installed ones too
)

// Prepare runs the host's steps.
func (l *Launch) Prepare() error {
	host := l.Host
	l.Args, l.Env = slices.Clone(l.Args), slices.Clone(l.Env)
	l.Utility = l.HasFlag("--help", "-h", "--version", "-v", "-V") || l.RunsUtility()
	l.EditsSettings = l.RunsUtility() && !slices.Contains(l.Args, "serve") // a server acts for its clients
	if l.Strict && (host.Strict == nil || len(l.Program) == 0) {
		return fmt.Errorf("--strict can't be held on %s, because ackit has no way to take away its own tools; run without --strict", host.Title)
	}
	if host.Confine != nil {
		if err := host.Confine(l); err != nil {
			return fmt.Errorf("%s: %w", host.Title, err)
		}
	}
	if l.Hooks && host.Dialect != nil {
		if err := l.wire(); err != nil {
			return fmt.Errorf("%s: can't wire the hooks: %w", host.Title, err)
		}
	}
	if l.Strict {
		if err := host.Strict(l); err != nil {
			return fmt.Errorf("--strict can't be held on %s: %w", host.Title, err)
		}
	}
	if l.Gateway != nil {
		l.route()
	}
	if err := l.addContext(); err != nil {
		return fmt.Errorf("%s: can't pass it the context blocks: %w", host.Title, err)
	}
	return nil
}

func (l *Launch) wire() error {
	err := ErrNotWired
	if l.Host.Wire != nil {
		l.argsChanged = false
		err = l.Host.Wire(l)
		if err == nil && l.argsChanged && len(l.Program) == 0 {
			err = ErrNotWired
		}
	}
	l.Wired = err == nil
	switch {
	case l.Strict || !errors.Is(err, ErrNotWired) && !errors.Is(err, ErrHooksOff):
		return err
	case errors.Is(err, ErrHooksOff):
		l.Hooks = false
		l.Notify("%s is confined, but %v, so not every refusal is explained", l.Host.Title, err)
	case !l.Utility && !l.Host.Installed(l.Policy.Workspace, l.Env):
		l.Notify("%s is confined, but %v; to have refusals explained, run `ackit install %s`", l.Host.Title, err, l.Host.Name)
	}
	return nil
}

// Command is the command line to run.
func (l *Launch) Command() []string {
	if awaitsDashes(l.Program) {
		args := l.Args
		if at := slices.Index(args, "--"); at >= 0 {
			args = slices.Delete(slices.Clone(args), at, at+1)
		}
		return slices.Concat(l.Program, []string{"--"}, args)
	}
	return slices.Concat(l.Program, l.Args)
}

// AtExit adds a step to [Launch.Finish].
func (l *Launch) AtExit(step func() error) { l.atExit = append(l.atExit, step) }

// Finish cleans up after the host, once its session has ended.
func (l *Launch) Finish() (err error) {
	for _, step := range l.atExit {
		err = errors.Join(err, step())
	}
	return err
}

// Notify adds a line for the user.
func (l *Launch) Notify(format string, args ...any) {
	l.Notices = append(l.Notices, fmt.Sprintf(format, args...))
}

// route runs the host's Route step. A host that can't be routed still starts.
func (l *Launch) route() {
	switch host := l.Host; {
	case host.Support.History && l.Hooks:
		l.Notify("%s needs no gateway: ackit's plugin applies the whole context lifecycle", host.Title)
	case host.Route == nil:
		l.Notify("%s can't be routed through the gateway, so its requests go out unchanged", host.Title)
	default:
		if err := host.Route(l); err != nil {
			l.Notify("%s can't be routed through the gateway, so its requests go out unchanged: %s", host.Title, fsutil.Printable(err.Error()))
		}
	}
}

// addContext gives a host what its hooks alone can't do for the context lifecycle.
func (l *Launch) addContext() error {
	if l.Wired && l.HasBlocks && l.Host.AddDiscard != nil {
		if err := l.Host.AddDiscard(l); err != nil {
			return err
		}
	}
	if !l.Hooks || l.Context == nil || l.Host.Instruct == nil {
		return nil
	}
	text, err := l.Context()
	if err != nil || text == "" {
		return err
	}
	path, err := l.WriteFile("context.md", []byte(text+"\n"))
	if err != nil {
		return err
	}
	return l.Host.Instruct(l, path)
}
