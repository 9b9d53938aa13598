package files

import (
	"bytes"
	"io"
	"os"

	"ackit/guard"
)

// readable returns what the model may see of a file that was opened under that decision.
func (w Workspace) readable(decision guard.Decision, file *os.File) (io.Reader, error) {
	if !decision.Masked() || isMaskedCopy(file) {
		return file, nil
	}
	masked, err := w.Policy.MaskedCopy(decision, file)
	return bytes.NewReader(masked), err
}

// permits reports whether the file may be opened, which a masked one may if it goes through readable.
func permits(decision guard.Decision) bool { return decision.Allowed || decision.Masked() }
