package task

import (
	"bytes"
	"sync"
)

// A capture collects a task's two streams, up to a limit. It takes the records out as they come.
type capture struct {
	streams    [2]*stream // standard output, then standard error
	overflowed chan struct{}

	mutex   sync.Mutex
	room    int     // negative once overflowed is closed
	order   []uint8 // the stream of each line that is no record
	records records
}

type stream struct {
	*capture
	number uint8
	text   []byte
	whole  int // how much of text is complete lines
}

func newCapture(limit int) *capture {
	c := &capture{room: limit, overflowed: make(chan struct{})}
	c.streams = [2]*stream{{capture: c}, {capture: c, number: 1}}
	return c
}

// Write discards what is over the limit, so that the task is never blocked.
func (s *stream) Write(text []byte) (int, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.room < 0 {
		return len(text), nil
	}
	for piece := range bytes.Lines(text[:min(len(text), s.room)]) {
		s.text = append(s.text, piece...)
		if piece[len(piece)-1] == '\n' {
			s.endLine()
		}
	}
	s.room -= len(text)
	if s.room < 0 {
		close(s.overflowed)
	}
	return len(text), nil
}

func (s *stream) endLine() {
	if s.number == 0 && s.records.take(s.text[s.whole:]) {
		s.text = s.text[:s.whole]
		return
	}
	s.whole = len(s.text)
	s.order = append(s.order, s.number)
}

// isOverflowed and finish must not be called until the streams have ended.
func (c *capture) isOverflowed() bool { return c.room < 0 }

// finish keeps an unfinished line only if the task ended by itself: part of a guarded line would
// not be recognised.
func (c *capture) finish(endedByItself bool) {
	for _, s := range c.streams {
		if endedByItself && len(s.text) > s.whole {
			s.text = append(s.text, '\n')
			s.endLine()
		}
		s.text = s.text[:s.whole]
	}
}
