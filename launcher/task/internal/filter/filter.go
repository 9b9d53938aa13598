// Package filter cuts whatever a command's output says about a guarded file down to its location.
//
// Two passes do that. The first follows the layouts of compilers and stack traces. The second
// looks for the guarded files' own lines in what is left, whichever program printed them.
package filter

import (
	"context"
	"slices"
	"strings"
	"time"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// Mark follows a location whose text was withheld.
const Mark = "[guarded]"

// A Filter serves the streams of one run. It is not safe for concurrent use, and nor are they.
type Filter struct {
	ctx       context.Context
	current   func() *Sources
	sources   *Sources
	agent     *guard.Policy
	dir       string
	summaries map[string]string
	rules     []guard.Rule

	// What is known about the files, until Refresh.
	lifted    *listing
	resolved  map[[2]string]file
	exists    map[string]bool
	permitted map[string][]byte
}

// New returns the filter for a command that runs in dir. summaries are the wordings of
// diagnostics, by code. Once ctx has ended, its streams release nothing more.
func New(ctx context.Context, sources *Sources, dir string, summaries map[string]string) *Filter {
	f := NewLive(ctx, func() *Sources { return sources }, dir)
	f.summaries = summaries
	return f
}

// NewLive is New for a command that may outlast its policy.
func NewLive(ctx context.Context, sources func() *Sources, dir string) *Filter {
	f := &Filter{ctx: ctx, current: sources, dir: dir}
	f.Refresh()
	return f
}

// Refresh makes the filter look at the policy and the files again, which may have changed.
func (f *Filter) Refresh() {
	f.sources = f.current()
	f.agent = f.sources.agent
	f.lifted, f.resolved, f.exists, f.permitted = nil, map[[2]string]file{}, map[string]bool{}, map[string][]byte{}
}

// RefreshCost returns how long the look at the files has taken since Refresh.
func (f *Filter) RefreshCost() time.Duration {
	if f.lifted == nil {
		return 0
	}
	return f.lifted.took
}

func (f *Filter) listing() *listing {
	if f.lifted == nil {
		f.lifted = f.sources.list(f.ctx)
	}
	return f.lifted
}

// Rules returns the rules that guard the files whose text was withheld.
func (f *Filter) Rules() []guard.Rule { return f.rules }

func (f *Filter) noteRule(rule guard.Rule) {
	if !slices.Contains(f.rules, rule) {
		f.rules = append(f.rules, rule)
	}
}

// escapeSequence matches a terminal's control and operating-system sequences: colours and links.
var escapeSequence = fsutil.LazyRegexp(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(\a|\x1b\\)|\([0-9A-Z])`)

func withoutEscapes(text string) string {
	if !strings.Contains(text, "\x1b") {
		return text
	}
	return escapeSequence().ReplaceAllString(text, "")
}
