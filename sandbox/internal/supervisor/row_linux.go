package supervisor

import (
	"slices"

	"golang.org/x/sys/unix"
)

// A row says what becomes of a system call. Under a supervisor it is served, if it has a handler.
// Otherwise it fails with errno, or is left to Landlock if it has none.
type row struct {
	number uint32
	when   []condition // all must hold
	serve  func(*call) error
	errno  unix.Errno
}

// A condition tests the low half of an argument, which is all that the kernel reads of an int.
type condition struct {
	argument    int
	mask, value uint32
	negated     bool
}

func trap(number uint32, serve func(*call) error, when ...condition) row {
	return row{number: number, when: when, serve: serve}
}

func refuse(number uint32, errno unix.Errno, when ...condition) row {
	return row{number: number, when: when, errno: errno}
}

// explained has a supervisor say why no inner sandbox can start.
func explained(r row) row {
	r.serve = func(c *call) error {
		c.explainNamespaces()
		return r.errno
	}
	return r
}

func equals(argument int, value uint32) condition {
	return condition{argument, ^uint32(0), value, false}
}
func differs(argument int, value uint32) condition {
	return condition{argument, ^uint32(0), value, true}
}
func lacks(argument int, bits uint32) condition { return condition{argument, bits, 0, false} }
func has(argument int, bits uint32) condition   { return condition{argument, bits, 0, true} }

func (r row) matches(args *[6]uint64) bool {
	return !slices.ContainsFunc(r.when, func(c condition) bool {
		return (uint32(args[c.argument])&c.mask == c.value) == c.negated
	})
}

// A table holds the rows of each system call, by number. A harmless one has an empty list, and an
// unknown one has none.
type table [][]row

func newTable(rows []row) (t table) {
	grow := func(number uint32) {
		if missing := int(number) + 1 - len(t); missing > 0 {
			t = append(t, make(table, missing)...)
		}
	}
	for _, number := range slices.Concat(harmless, legacyHarmless) {
		grow(number)
		t[number] = []row{}
	}
	for _, r := range rows {
		grow(r.number)
		t[r.number] = append(t[r.number], r)
	}
	return t
}
