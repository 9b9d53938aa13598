// Package changes keeps a record of each session, lists what the session changed, and undoes it.
//
// Package record writes down each path's state before its first change. When the session ends,
// [Recording.Finish] adds the state in which it left each path that really differs. A change is
// the difference between those two, so it does not matter in what order, or how often, it was made.
// An undo is recorded as a session is, and so can be undone.
package changes
