package supervisor

import (
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/sys/unix"

	"ackit/guard"
	"ackit/sandbox/callout"
	"ackit/sandbox/internal/wire"
)

// alter judges a change to a file's size or attributes, and then has act make it.
func (c *call) alter(n name, what callout.Call, act func(*file) error) error {
	defer c.share()()
	f, err := c.pin(n)
	if err != nil {
		return err
	}
	decision := guard.Decision{Allowed: true}
	if !f.anonymous {
		decision = c.decideOnNode(f)
		what.Decision = decision
		if err := c.consult(what, subject{file: f}, subject{}); err != nil {
			return err
		}
	}
	if owner := unix.Geteuid(); !decision.Allowed && decision.Rule.Origin == guard.BuiltIn && owner != 0 && owner != int(f.status.Uid) {
		return unix.EPERM // as it would be without the policy
	}
	if err := c.allowChange(decision, nil); err != nil {
		return err
	}
	return act(f)
}

func (c *call) truncate(n name, length int64) error {
	return c.alter(n, callout.Call{Op: callout.Truncate}, func(f *file) error {
		_ = c.Record.BeforeWrite(f.place())
		return c.act(wire.Change{Kind: wire.Truncate, Dir: f.fd, Length: length})
	})
}

func (c *call) chmod(n name, mode uint32) error {
	return c.alter(n, callout.Call{Op: callout.Chmod, Mode: mode}, func(f *file) error {
		if f.is(unix.S_IFLNK) {
			return unix.EOPNOTSUPP
		}
		_ = c.Record.BeforeChmod(f.place())
		return unix.Chmod(f.link(), mode)
	})
}

func (c *call) chown(n name, user, group int) error {
	return c.alter(n, callout.Call{Op: callout.SetAttributes}, func(f *file) error { return unix.Fchownat(f.fd, "", user, group, unix.AT_EMPTY_PATH) })
}

// A timeUnit is what follows the seconds in each of a call's two times, in nanoseconds.
type timeUnit int64

const (
	wholeSeconds timeUnit = 0 // nothing does
	microseconds timeUnit = 1000
	nanoseconds  timeUnit = 1
)

func (c *call) setTimes(n name, address uint64, unit timeUnit) error {
	var times []unix.Timespec // nil means now
	if address != 0 {
		size := 16
		if unit == wholeSeconds {
			size = 8
		}
		raw := make([]byte, 2*size)
		if err := c.read(address, raw); err != nil {
			return err
		}
		for time := range slices.Chunk(raw, size) {
			fraction := int64(binary.NativeEndian.Uint64(time[size-8:]))
			if unit == microseconds && (fraction < 0 || fraction >= 1e6) {
				return unix.EINVAL
			}
			times = append(times, unix.Timespec{Sec: int64(binary.NativeEndian.Uint64(time)), Nsec: fraction * int64(unit)})
		}
	} else if n.path == "/dev/null" {
		return nil // scripts touch their log file, wherever it is
	}
	return c.alter(n, callout.Call{Op: callout.SetTimes}, func(f *file) error { return unix.UtimesNanoAt(unix.AT_FDCWD, f.link(), times, 0) })
}

func (c *call) attributeName() (string, error) {
	attribute, err := c.readString(c.args[1])
	if errors.Is(err, unix.ENAMETOOLONG) {
		err = unix.ERANGE
	}
	return attribute, err
}

func (c *call) setAttribute(n name) error {
	const largestValue = 64 << 10
	attribute, err := c.attributeName()
	if err != nil {
		return err
	}
	if c.args[3] > largestValue {
		return unix.E2BIG
	}
	value := make([]byte, c.args[3])
	if err := c.read(c.args[2], value); err != nil {
		return err
	}
	return c.alter(n, callout.Call{Op: callout.SetAttributes}, func(f *file) error { return unix.Setxattr(f.link(), attribute, value, c.int(4)) })
}

func (c *call) removeAttribute(n name) error {
	attribute, err := c.attributeName()
	if err != nil {
		return err
	}
	return c.alter(n, callout.Call{Op: callout.SetAttributes}, func(f *file) error { return unix.Removexattr(f.link(), attribute) })
}
