// Package starter proposes a first policy from what a workspace holds.
package starter

import (
	"path/filepath"

	"ackit/guard/fsutil"
)

// A Proposal is a policy file, in the shape in which it is written.
type Proposal struct {
	ReadGuard     ReadGuard          `json:"readGuard"`
	WriteRoots    []string           `json:"writeRoots,omitempty"`
	ReadOnlyPaths []string           `json:"readOnlyPaths,omitempty"`
	Tools         map[string]Tool    `json:"tools,omitempty"`
	Network       Network            `json:"network,omitzero"`
	Commands      map[string]Command `json:"commands,omitempty"`
}

// ReadGuard is the policy's "readGuard".
type ReadGuard struct {
	Paths   []string `json:"paths"`
	Masked  []string `json:"masked,omitempty"`
	Except  []string `json:"except,omitempty"`
	Message string   `json:"message,omitempty"`
}

// Network is the policy's "network".
type Network struct {
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// A Command is an entry of the policy's "commands".
type Command struct {
	Executable string   `json:"executable"`
	Args       []string `json:"args"`
}

// Propose looks through the workspace, and runs nothing in it. Given write roots,
// it adds the folders that the workspace's builds write to. complete is false if
// the workspace was too large to look at all of it.
func Propose(workspace string, writeRoots []string) (proposal Proposal, complete bool) {
	found := survey(workspace)
	proposal = Proposal{ReadGuard: found.readGuard(), Tools: found.tools(), Commands: commands(workspace)}
	if len(writeRoots) > 0 {
		proposal.WriteRoots = found.writeRoots(writeRoots)
	}
	return proposal, found.entries <= MaxEntries
}

// JSON returns the text of the policy file.
func (p Proposal) JSON() []byte {
	text, _ := fsutil.EncodeJSON(p, "  ") // strings always encode
	return text
}

func exists(dir, name string) bool { return fsutil.Exists(filepath.Join(dir, name)) }
