package toolcall

import (
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/pattern"
	"mvdan.cc/sh/v3/syntax"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// A field is a shell word as a glob pattern: what was quoted is escaped, and
// each part that only running the script would tell is replaced by unknown.
type field string

const (
	unknown = "\x00"
	// maxPathBytes bounds what is worth expanding, and keeps a=$a$a from growing.
	maxPathBytes = 4096
	// maxBraces bounds the brace expansions of one word, whose cost grows steeply with their depth.
	maxBraces = 16
)

func quoted(text string) string { return pattern.QuoteMeta(text, 0) }

func (f field) known() bool { return !strings.Contains(string(f), unknown) }

// text returns the field without its escapes.
func (f field) text() string {
	var text strings.Builder
	for i := 0; i < len(f); i++ {
		if f[i] == '\\' && i+1 < len(f) {
			i++
		}
		text.WriteByte(f[i])
	}
	return text.String()
}

func (s *shell) fields(words []*syntax.Word) (fields []field) {
	for word := range s.alternatives(words) {
		fields = append(fields, s.field(word))
	}
	return fields
}

// alternatives yields the words with their braces expanded.
func (s *shell) alternatives(words []*syntax.Word) iter.Seq[*syntax.Word] {
	return func(yield func(*syntax.Word) bool) {
		for _, word := range words {
			split := *word // SplitBraces rewrites its argument into nodes that Walk does not know
			count := braces(word)
			if count > 0 && (count > maxBraces || word.End().Offset()-word.Pos().Offset() > maxPathBytes || s.expansions > maxExpansions) {
				s.incomplete = true
			} else if count > 0 {
				syntax.SplitBraces(&split)
			}
			first := true
			for alternative, err := range expand.BracesSeq(nil, &split) {
				s.incomplete = s.incomplete || err != nil
				if err != nil || !first && !s.expand() {
					break
				}
				first = false
				if !yield(alternative) {
					return
				}
			}
		}
	}
}

func braces(word *syntax.Word) (count int) {
	for _, part := range word.Parts {
		if literal, ok := part.(*syntax.Lit); ok {
			count += strings.Count(literal.Value, "{")
		}
	}
	return count
}

func (s *shell) field(word *syntax.Word) field {
	var out strings.Builder
	for i, part := range word.Parts {
		text := s.part(part)
		if _, isBare := part.(*syntax.Lit); i == 0 && isBare && (text == "~" || strings.HasPrefix(text, "~/")) {
			text = s.variable("HOME") + text[1:]
		}
		s.stepsLeft -= len(text) / bytesPerStep
		out.WriteString(text)
		if out.Len() > maxCommandBytes {
			return unknown
		}
	}
	return field(out.String())
}

func (s *shell) part(part syntax.WordPart) string {
	switch part := part.(type) {
	case *syntax.Lit:
		return part.Value
	case *syntax.SglQuoted:
		if text, err := expand.Literal(new(expand.Config), &syntax.Word{Parts: []syntax.WordPart{part}}); err == nil {
			return quoted(text)
		}
	case *syntax.DblQuoted:
		return s.doubleQuoted(part)
	case *syntax.ParamExp:
		// Anything longer than ${name} has an operator.
		if part.Param != nil && int(part.End().Offset()-part.Pos().Offset()) <= len(part.Param.Value)+len("${}") && !part.Length && !part.Excl {
			return s.variable(part.Param.Value)
		}
	case *syntax.CmdSubst:
		if len(part.Stmts) == 1 {
			if call, ok := part.Stmts[0].Cmd.(*syntax.CallExpr); ok && len(call.Args) == 1 && call.Args[0].Lit() == "pwd" {
				return s.variable("PWD")
			}
		}
	}
	return unknown
}

func (s *shell) doubleQuoted(word *syntax.DblQuoted) string {
	var out strings.Builder
	for _, part := range word.Parts {
		if _, isLiteral := part.(*syntax.Lit); isLiteral {
			text, _ := expand.Literal(new(expand.Config), &syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: []syntax.WordPart{part}}}})
			out.WriteString(quoted(text))
		} else {
			out.WriteString(s.part(part))
		}
		if out.Len() > maxCommandBytes {
			return unknown
		}
	}
	return out.String()
}

// variable never looks at this process's environment, which is not the agent's.
func (s *shell) variable(name string) string {
	if name == "PWD" && s.dir != "" {
		return quoted(s.dir)
	}
	if value, ok := s.variables[name]; ok && len(value) <= maxPathBytes {
		return value
	}
	return unknown
}

// paths returns the absolute paths that a field names: a glob's matches, or
// else its text. Of a field that is partly unknown, it returns the known directory.
func (s *shell) paths(f field) []string {
	if before, _, found := strings.Cut(string(f), unknown); found {
		f = field(before[:strings.LastIndex(before, "/")+1])
	}
	if f == "" || len(f) > maxPathBytes || f[0] != '/' && s.dir == "" {
		return nil
	}
	start := strings.TrimSuffix(s.dir, "/") + "/"
	if f[0] == '/' {
		start = "/"
	}
	if pattern.HasMeta(string(f), 0) {
		if matches := s.glob(start, strings.Split(strings.Trim(string(f), "/"), "/")); len(matches) > 0 {
			return matches
		}
	}
	// Not cleaned: ".." after a symlink is the policy's to resolve.
	return []string{start + strings.TrimPrefix(f.text(), "/")}
}

// glob expands the names beneath dir, which ends in a slash. It never lists a
// guarded directory, since a veto would reveal its names; the directory itself is the match.
func (s *shell) glob(dir string, names []string) (matches []string) {
	name, rest := names[0], names[1:]
	descend := func(child string) {
		if len(rest) > 0 {
			matches = append(matches, s.glob(dir+child+"/", rest)...)
		} else if fsutil.Exists(dir + child) {
			matches = append(matches, dir+child)
		}
	}
	if !pattern.HasMeta(name, 0) {
		descend(field(name).text())
		return matches
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() || isPerProcess(dir) || !s.expand() {
		return nil
	}
	if _, refused := s.refusal(guard.Read, dir); refused {
		return []string{dir}
	}
	entries, _ := os.ReadDir(dir)
	name = strings.ReplaceAll(name, "[!", "[^")
	for _, entry := range entries {
		if !s.expand() {
			break
		}
		hidden := entry.Name()[0] == '.' && name[0] != '.'
		if matched, _ := path.Match(name, entry.Name()); matched && !hidden {
			descend(entry.Name())
		}
	}
	return matches
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func baseName(f field) string { return filepath.Base(f.text()) }
