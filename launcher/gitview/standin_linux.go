package gitview

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"ackit/launcher/gitview/internal/odb"
)

// A stand-in is one line: the marker, the id of the blob that it stands for, a check on the id, the
// policy's message, and filler. It starts like a comment, in case git reads it as a list of patterns.
const standInMarker = "# ackit stand-in for "

const checkDigits = 8

func standIn(id odb.ID, message string) []byte {
	// Git takes files that are half alike for a rename, so most of the line depends on the id.
	const leastFiller = 192
	filler := digitsFrom(id, checkDigits+leastFiller+len(message))
	return fmt.Appendf(nil, "%s%s/%s: %s %s\n", standInMarker, id, filler[:checkDigits], message, filler[checkDigits:])
}

func digitsFrom(id odb.ID, count int) string {
	var digits []byte
	for sum := sha256.Sum256([]byte(id)); len(digits) < count; sum = sha256.Sum256(sum[:]) {
		digits = hex.AppendEncode(digits, sum[:])
	}
	return string(digits[:count])
}

// standInMessage fits a rule's guidance, which is printable, on one short line.
func standInMessage(guidance string) string {
	const longest = 400
	message := strings.Join(strings.Fields("This content is guarded. "+guidance), " ")
	return strings.ToValidUTF8(message[:min(len(message), longest)], "")
}

// findStandIn returns the blob that the first stand-in anywhere in content stands for, or "".
func findStandIn(content []byte) odb.ID {
	const longestName = 2*sha256.Size + 1 + checkDigits
	for {
		_, after, found := bytes.Cut(content, []byte(standInMarker))
		if !found {
			return ""
		}
		name, check, _ := strings.Cut(string(after[:min(len(after), longestName)]), "/")
		if id, err := hex.DecodeString(name); err == nil && len(id) > 0 && strings.HasPrefix(check, digitsFrom(odb.ID(id), checkDigits)) {
			return odb.ID(id)
		}
		content = after
	}
}
