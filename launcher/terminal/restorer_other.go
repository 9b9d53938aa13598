//go:build !linux

package terminal

// RunStage does nothing: only Linux has sessions.
func RunStage() {}
