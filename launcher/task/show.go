package task

import (
	"context"

	"ackit/guard"
	"ackit/launcher/control"
	"ackit/launcher/task/internal/filter"
)

const (
	// overflowLines is how much of a flood is worth showing.
	overflowLines = 100
	// batchBytes is how much output is in the filter at once, which bounds its memory.
	batchBytes = 64 << 10
)

// show applies the task's output level to the lines that are not records. If ctx ends first, it
// returns those that were done.
func (r *report) show(ctx context.Context) (text string, isComplete bool) {
	if r.task.Output == guard.OutputRecords {
		return "", true
	}
	f := filter.New(ctx, filter.NewSources(r.agent, r.policy, r.task.Grants), r.task.Dir, r.task.DiagnosticSummaries)
	defer func() { r.withheld = append(r.withheld, f.Rules()...) }()
	var readers [2]lineReader
	for i, stream := range r.output.streams {
		readers[i].unread = stream.text
		if r.task.Output == guard.OutputFiltered {
			readers[i].filter = f.NewStream()
		}
	}

	var renderer filter.Renderer
	var out []byte
	shown := 0
	for _, number := range r.output.order {
		for isWhole := false; !isWhole; {
			line, ok := readers[number].next(ctx)
			if !ok {
				return string(out), false
			}
			before := len(out)
			out, isWhole = renderer.AppendPlain(out, line), line.EndsInNewline()
			shown += min(1, len(out)-before)
			if shown == overflowLines && r.stoppedBy == control.Overflowed {
				return string(out), true
			}
		}
	}
	return string(out), true
}

// A lineReader passes one captured stream through its filter, a batch at a time.
type lineReader struct {
	filter  *filter.Stream // nil for raw output
	unread  []byte
	partial string
	ready   []filter.Line
}

func (l *lineReader) next(ctx context.Context) (line filter.Line, ok bool) {
	for len(l.ready) == 0 {
		if len(l.unread) == 0 || ctx.Err() != nil {
			return line, false
		}
		batch := string(l.unread[:min(len(l.unread), batchBytes)])
		l.unread = l.unread[len(batch):]
		switch {
		case l.filter == nil:
			l.ready, l.partial = filter.Split(l.partial + batch)
		case len(l.unread) > 0:
			l.ready = l.filter.Write(batch)
		default:
			l.ready = append(l.filter.Write(batch), l.filter.Close()...)
		}
	}
	line, l.ready = l.ready[0], l.ready[1:]
	return line, true
}
