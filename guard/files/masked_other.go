//go:build !linux

package files

import "os"

func isMaskedCopy(*os.File) bool { return false }
