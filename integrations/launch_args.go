package integrations

import (
	"slices"
	"strings"
)

// How a host's steps read and change the arguments and the environment.

// Getenv returns a variable of the launch's environment.
func (l *Launch) Getenv(name string) string { return Getenv(l.Env, name) }

// Setenv sets a variable of the launch's environment.
func (l *Launch) Setenv(name, value string) {
	l.Unsetenv(name)
	l.Env = append(l.Env, name+"="+value)
}

// Unsetenv removes a variable from the launch's environment.
func (l *Launch) Unsetenv(name string) {
	l.Env = slices.DeleteFunc(l.Env, func(entry string) bool { return strings.HasPrefix(entry, name+"=") })
}

// InsertArgs puts arguments before Args[at].
func (l *Launch) InsertArgs(at int, args ...string) {
	l.Args = slices.Insert(l.Args, at, args...)
	l.argsChanged = true
}

// PrependArgs puts arguments before the user's own.
func (l *Launch) PrependArgs(args ...string) { l.InsertArgs(0, args...) }

// AppendArgs puts arguments after the user's own, but before any "--".
func (l *Launch) AppendArgs(args ...string) { l.InsertArgs(len(l.Flags()), args...) }

// Flags returns the arguments before any "--".
func (l *Launch) Flags() []string {
	if end := slices.Index(l.Args, "--"); end >= 0 {
		return l.Args[:end]
	}
	return l.Args
}

// HasFlag reports whether the user gave one of these flags, with or without "=value".
func (l *Launch) HasFlag(names ...string) bool {
	return slices.ContainsFunc(l.Flags(), func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return slices.Contains(names, name)
	})
}

// FlagValues returns the values given to a flag that takes one, under any of its names.
func (l *Launch) FlagValues(names ...string) []string {
	values, _ := l.splitFlag(names)
	return values
}

// TakeFlag is FlagValues, but also removes the flag.
func (l *Launch) TakeFlag(names ...string) (values []string) {
	values, l.Args = l.splitFlag(names)
	return values
}

func (l *Launch) splitFlag(names []string) (values, others []string) {
	flags := l.Flags()
	for i := 0; i < len(flags); i++ {
		switch name, value, joined := strings.Cut(flags[i], "="); {
		case slices.Contains(names, name) && joined:
			values = append(values, value)
		case slices.Contains(names, name) && i+1 < len(flags):
			i++
			values = append(values, flags[i])
		default:
			others = append(others, flags[i])
		}
	}
	return values, append(others, l.Args[len(flags):]...)
}

// RunsUtility reports whether the first argument is one of [Host.Utilities].
func (l *Launch) RunsUtility() bool {
	return len(l.Args) > 0 && slices.Contains(l.Host.Utilities, l.Args[0])
}
