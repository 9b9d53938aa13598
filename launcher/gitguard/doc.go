// Package gitguard lets a session set up repositories, and keeps it from making git run a program
// outside the sandbox.
//
// It keeps one invariant: no git directory in the workspace holds a configuration, a hook, a pointer
// or a rebase's command that a session wrote and that was not judged. A git directory is known by
// what it holds and not by its place, because git will also use a bare one that it finds itself in.
//
// Nothing that a session can still write to is ever accepted. A file that is renamed into place is
// copied, and a file that is opened for writing is a draft, which is copied once it is closed.
package gitguard
