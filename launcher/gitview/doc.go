// Package gitview lets git work in a session: a command gives the result that it gives outside, or
// fails having changed nothing, and no guarded content comes out of the repository.
//
// It answers the sandbox's call-outs, and keeps these invariants:
//
//  1. The real object store only gains objects that match their names. Git outside never sees the view.
//  2. No commit records a stand-in, or a change to a protected file that nobody made.
//  3. Guarded content is never written to an unguarded path.
//  4. A protected file only receives a version that came from outside for that path, or its own
//     displaced content.
//  5. Uncommitted content of a protected file is never lost.
//  6. Guarded content is staged only if the session's tasks or checkouts wrote it.
//  7. Git that the launcher runs is confined, and reads hidden objects only for the user's own remotes.
//  8. A hidden blob is shown only once its bytes are known to be readable, never because a commit names it.
//
// The parts, by file:
//
//	view, locate, repository             the handler, and where a path lies
//	guards, history, scan, visibility    which blobs are hidden
//	objects, alternate, standin          what readers of the object store get
//	leftovers, copies                    other guarded content in a git directory, and copying one
//	gate, admit, ledger                  what may enter the store, and the record of what did
//	stage, filler, own                   the index and the guarded files as git is shown them
//	indexgate, cachetree                 the index that git may write
//	checkout, update, convert            changing protected files
//	versions, userrefs                   which versions they may get
//	process, command, journal, undo      undoing a refused command
//	autostash                            the one failure that git would not report
//	files, moves, worktree               reading and writing where the session can move things
//	config, helper, fetch, push          what git is told, and transfers that need hidden objects
//
// A process's name and arguments only choose what is convenient for it. Every check holds for a
// program that merely calls itself git.
package gitview
