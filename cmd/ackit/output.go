package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"ackit/guard/fsutil"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// printer writes for people: in colour on a terminal, unless NO_COLOR is set.
// Pass text from files and agents through fsutil.Printable first.
type printer struct {
	io.Writer
	colour bool
}

func newPrinter(w io.Writer) printer {
	return printer{w, onTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}

func onTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func (p printer) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

func (p printer) bold(text string) string   { return p.paint("1", text) }
func (p printer) dim(text string) string    { return p.paint("2", text) }
func (p printer) red(text string) string    { return p.paint("31", text) }
func (p printer) green(text string) string  { return p.paint("32", text) }
func (p printer) yellow(text string) string { return p.paint("33", text) }

func (p printer) paint(code, text string) string {
	if !p.colour {
		return text
	}
	return "\x1b[" + code + "m" + text + "\x1b[0m"
}

// addJSONFlag gives a reporting command its --json flag.
func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print JSON")
}

func printJSON(w io.Writer, report any) error {
	text, err := fsutil.EncodeJSON(report, "  ")
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func (p printer) notice(text string) { p.line("%s %s", p.yellow("ackit:"), text) }

func (p printer) warn(text string) { p.line("%s %s", p.yellow("warning:"), text) }

func (p printer) warnings(texts []string) {
	for _, text := range texts {
		p.warn(text)
	}
}

// list prints a heading and its lines, unless there are none.
func (p printer) list(heading string, lines []string) {
	if len(lines) > 0 {
		p.line("\n%s\n  %s", p.bold(heading), strings.Join(lines, "\n  "))
	}
}
