// Package record writes down what a session is about to change, so that it can be listed and undone.
//
// A record is a directory. Its journal holds the state of each path before the first change to it,
// and "files" holds the content that would otherwise be gone, by [State.ID]. A line says only what
// was there, so it stays true if the change then fails or the writer is killed.
//
// It runs in the supervisor, because a round trip to the launcher would double the cost of a change.
// Several processes may write one record: a session's supervisor, its tasks' and the launcher.
package record
