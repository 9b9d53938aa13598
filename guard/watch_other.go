//go:build !linux

package guard

// A Watcher speeds up the supervisor's decisions, so only Linux has one.
type Watcher struct{}

func (*Policy) plainDepth(string, Kind) int { return 0 }
