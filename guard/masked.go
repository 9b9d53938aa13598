package guard

import (
	"fmt"
	"io"

	"ackit/guard/fsutil"
	"ackit/guard/mask"
)

// Masked reports whether the decision refuses a file's real content, but lets a reader have its
// masked copy. Code that does not ask treats a masked file as guarded.
func (d Decision) Masked() bool { return !d.Allowed && d.Op == Read && d.Rule.Effect == Mask }

// MaskedCopy reads the file that a Masked decision is about, and returns what a reader gets. The
// examples are as in [mask.Options]. A file that can't be masked is guarded: the error is a *Refusal.
func (p *Policy) MaskedCopy(decision Decision, file io.Reader, examples ...[]byte) ([]byte, error) {
	content, err := fsutil.ReadAll(file, mask.MaxSize)
	if err == nil {
		// The real name tells the format. With a link, the reader could choose one that hides less.
		content, err = mask.Apply(decision.Path, content, mask.Options{Settings: decision.Rule.Origin == BuiltIn, Examples: examples})
	}
	if err != nil {
		note := fmt.Sprintf("ackit: reading %s is refused: it is %s, but no masked copy can be made: %v.\nAsk the user to correct the file.",
			p.Display(decision.Path), p.Reason(decision), err)
		return nil, &Refusal{Decision: decision, Cause: err, note: note}
	}
	return content, nil
}

// TryMasking returns why the file that a decision is about has no masked copy. It is nil if there
// is one, or no such file, or the decision is not Masked.
func (p *Policy) TryMasking(decision Decision) error {
	if !decision.Masked() || !fsutil.Exists(decision.Path) {
		return nil
	}
	file, err := fsutil.OpenRegular(decision.Path, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = p.MaskedCopy(decision, file)
	return err
}

// maskAdvice is what Explain adds about a masked file.
func maskAdvice(op Op) string {
	if op == Write {
		return "Its secrets are replaced in what you read, so saving that would destroy them. Tell the user which line to add or change."
	}
	return "It holds secrets. Inside `ackit run`, programs other than git read a copy with those replaced, except in landlock mode."
}
