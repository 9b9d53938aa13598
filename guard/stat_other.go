//go:build !linux

package guard

import (
	"os"
	"time"
)

const searchOnly = os.O_RDONLY

// birthTime finds no file: without sessions, no temporary file is another program's.
func birthTime(string) (born time.Time, exists bool) { return born, false }
