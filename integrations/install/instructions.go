package install

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"ackit/guard/fsutil"
	"ackit/integrations"
)

// Instructions says which of a project's files gets the instruction block.
type Instructions string

// The choices. The zero value is InstructionsAuto.
const (
	InstructionsAuto   Instructions = "auto"
	InstructionsNone   Instructions = "none"
	InstructionsAgents Instructions = "AGENTS.md"
	InstructionsClaude Instructions = "CLAUDE.md"
)

// instructionFile returns where a host's instruction block belongs, or "".
func (p *Plan) instructionFile(host *integrations.Host) string {
	file := p.locate(host, host.Install.Instructions)
	switch {
	case p.Instructions == InstructionsNone || file == "":
		return ""
	case p.Policy == nil:
		return p.userInstructionFile(host, file)
	}
	agents, claude := p.inProject(string(InstructionsAgents)), p.inProject(string(InstructionsClaude))
	other, isCommon := map[string]string{agents: claude, claude: agents}[file]
	switch {
	case p.Instructions == InstructionsAgents || p.Instructions == InstructionsClaude:
		file = p.inProject(string(p.Instructions))
	case isCommon && !fsutil.Exists(resolve(file)) && p.hasUserText(other):
		// Several hosts load only the first of the two that exists, so a new file would hide the user's.
		file = other
	}
	for _, target := range []string{agents, claude} {
		if p.defersTo(file, target) {
			return target
		}
	}
	return file
}

// userInstructionFile creates no file that would hide the one that a host falls back on.
func (p *Plan) userInstructionFile(host *integrations.Host, file string) string {
	fallback := host.Locate(host.Install.InstructionsFallback, p.Environ)
	if fallback != "" && !fsutil.Exists(file) && p.hasUserText(fallback) {
		return fallback
	}
	return file
}

func (p *Plan) hasUserText(path string) bool {
	rest, _ := block{}.take(p.file(resolve(path)).before, nil)
	return strings.TrimSpace(rest) != ""
}

// defersTo reports whether a file stands for its neighbour: as a hard link, as an import, or as a
// symlink that git has checked out as plain text.
func (p *Plan) defersTo(path, target string) bool {
	info, _ := os.Stat(path)
	targetInfo, err := os.Stat(target)
	if err != nil || info == nil {
		return false
	}
	text, name := p.file(resolve(path)).before, filepath.Base(target)
	return os.SameFile(info, targetInfo) || strings.TrimSpace(text) == name ||
		slices.ContainsFunc(strings.Fields(text), func(word string) bool { return word == "@"+name || word == "@./"+name })
}
