package eventlog

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// Fired notes that one of a host's hooks has just run in the log's workspace. The note is the
// time of an empty file beside the log. Only `ackit doctor` misses one that can't be made.
func (l Log) Fired(host string) {
	now, stamp := time.Now(), l.stamp(host)
	if os.Chtimes(stamp, now, now) != nil && os.MkdirAll(filepath.Dir(stamp), 0o700) == nil {
		_ = os.WriteFile(stamp, nil, 0o600)
	}
}

// LastFired is the time of the last [Log.Fired] for a host, or zero.
func (l Log) LastFired(host string) time.Time {
	info, err := os.Stat(l.stamp(host))
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

func (l Log) stamp(host string) string {
	return strings.TrimSuffix(string(l), ".jsonl") + "." + filepath.Base(host) + ".fired"
}
