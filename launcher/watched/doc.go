// Package watched keeps a session from giving an agent new programs to run outside the sandbox.
//
// An agent must rewrite its own settings, and the model can write through some agents' own
// processes. So [Settings] judges the new content of such a file, whoever writes it. [Scripts] keeps
// an agent's shell scripts inside the session, and [Snapshot] finds what changed all the same.
package watched
