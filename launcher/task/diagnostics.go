package task

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/launcher/task/internal/filter"
)

const (
	maxExcerptRunes = 400
	maxSourceLine   = 1 << 20
)

// describe formats the diagnostics. No free text of the task's gets through: a path must name a file
// that exists, and a code must be in the policy or look like a compiler's.
func (r *report) describe(found records) string {
	diagnostics := slices.Concat(found.errors, found.others)
	var out strings.Builder
	for _, d := range diagnostics[:min(len(diagnostics), maxDiagnostics)] {
		words := d.Severity
		if summary, known := r.task.DiagnosticSummaries[d.Code]; known {
			words += fsutil.Printable(" " + d.Code + ": " + summary)
		} else if isCompilerCode(d.Code) {
			words += " " + d.Code
		}
		path := d.Path
		if !filepath.IsAbs(path) {
			path = r.task.Dir + "/" + path
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			fmt.Fprintf(&out, "(no such file): %s\n", words)
			continue
		}
		decision := r.agent.Check(guard.Read, path)
		fmt.Fprintf(&out, "%s%s: %s", r.agent.Display(decision.Path), d.position(), words)
		if !decision.Allowed {
			out.WriteString(" " + filter.Mark)
			r.withheld = append(r.withheld, decision.Rule)
		}
		out.WriteString("\n")
		if decision.Allowed && r.task.IncludeAllowedSource && d.Line > 0 {
			out.WriteString(r.excerpt(path, int(d.Line)))
		}
	}
	if more := found.total - maxDiagnostics; more > 0 {
		fmt.Fprintf(&out, "[and %d more]\n", more)
	}
	return out.String()
}

func (d diagnostic) position() string {
	switch {
	case d.Line == 0:
		return ""
	case d.Column == 0:
		return fmt.Sprint(":", d.Line)
	}
	return fmt.Sprint(":", d.Line, ":", d.Column)
}

// isCompilerCode is true of codes such as TS2322 and E0308.
func isCompilerCode(code string) bool {
	digits := strings.TrimLeft(code, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	return digits != "" && len(digits) <= 6 && len(code)-len(digits) <= 4 && strings.Trim(digits, "0123456789") == ""
}

// excerpt reads a line and its neighbours from disk, as the agent could.
func (r *report) excerpt(path string, line int) string {
	file, err := r.agent.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	var out strings.Builder
	lines := bufio.NewScanner(file)
	lines.Buffer(nil, maxSourceLine)
	for number := 1; number <= line+1 && lines.Scan(); number++ {
		text := strings.TrimPrefix(lines.Text(), "\ufeff")
		if strings.ContainsRune(text, 0) || number >= line-1 && !utf8.ValidString(text) {
			return "      | [no excerpt: the file is not UTF-8 text]\n"
		}
		if number >= line-1 {
			fmt.Fprintf(&out, "%5d | %s\n", number, fsutil.PrintableLine(fmt.Sprintf("%.*s", maxExcerptRunes, text)))
		}
	}
	return out.String()
}
