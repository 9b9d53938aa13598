package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"ackit/guard"
	"ackit/guard/fsutil"
)

// The Landlock ABI that brought each feature.
const (
	abiRefer       = 2
	abiTruncate    = 3
	abiTCP         = 4
	abiScopes      = 6
	abiUnixSockets = 9
)

const (
	fileWrites  = ll.AccessFSWriteFile | ll.AccessFSTruncate
	entryWrites = ll.AccessFSRemoveDir | ll.AccessFSRemoveFile | ll.AccessFSMakeDir | ll.AccessFSMakeReg |
		ll.AccessFSMakeSock | ll.AccessFSMakeFifo | ll.AccessFSMakeSym | ll.AccessFSRefer
	deviceMaking = ll.AccessFSMakeChar | ll.AccessFSMakeBlock // never granted
	allWrites    = fileWrites | entryWrites | deviceMaking

	scopes = ll.ScopeAbstractUnixSocket | ll.ScopeSignal
)

// known returns the rights that a kernel with that ABI has.
func known(rights landlock.AccessFSSet, abi int) landlock.AccessFSSet {
	for right, since := range map[landlock.AccessFSSet]int{
		ll.AccessFSRefer: abiRefer, ll.AccessFSTruncate: abiTruncate, ll.AccessFSResolveUnix: abiUnixSockets,
	} {
		if abi < since {
			rights &^= right
		}
	}
	return rights
}

func grantsWrites(rule guard.Rule) bool {
	return rule.Effect == guard.WriteRoot || rule.Effect == guard.Grant || rule.Effect == guard.Scratch
}

func (p *Plan) hasWall() bool { return p.Mode == Full && p.abi() >= abiRefer }

// outerWall bounds what the supervisor itself can change, should it ever misjudge a call.
func (p *Plan) outerWall(paths []string, record string) (*os.File, error) {
	if !p.hasWall() {
		return nil, nil
	}
	if record != "" {
		paths = append(slices.Clip(paths), record)
	}
	// A process may adjust its own entries in /proc.
	return newWall(p.abi(), paths, landlock.PathAccess(known(fileWrites, p.abi()), "/proc"))
}

// wallPaths are coarser than the policy: a file that may be created or replaced needs its whole directory.
func wallPaths(policy *guard.Policy) (paths []string) {
	seen := map[string]bool{}
	for _, rule := range policy.Rules {
		if !grantsWrites(rule) {
			continue
		}
		for path := rule.Path; !seen[path] && (path != "/dev" || path == rule.Path); path = filepath.Dir(path) {
			seen[path] = true
			if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
				paths = append(paths, path)
				break
			}
		}
	}
	return paths
}

func newWall(abi int, paths []string, rules ...landlock.Rule) (*os.File, error) {
	for _, path := range paths {
		rights := landlock.AccessFSSet(fileWrites)
		if fsutil.IsDir(path) {
			rights |= entryWrites
		}
		rules = append(rules, landlock.PathAccess(known(rights, abi), path).IgnoreIfMissing())
	}
	return newRuleset(landlock.Config{HandledAccessFS: known(allWrites, abi)}, rules)
}

// innerDomain is the command's own. Being in a domain also keeps it from tracing anything outside.
func (p *Plan) innerDomain() (*os.File, error) {
	abi := p.abi()
	var handled landlock.AccessFSSet
	var rules []landlock.Rule
	switch p.Mode {
	case Full:
		// The supervisor makes every change, so the command needs no right to. It opens a new pty's
		// other end by ioctl, and binds its own sockets where the supervisor can't borrow them.
		handled = allWrites &^ ll.AccessFSMakeSock
		rules = append(rules, landlock.PathAccess(ll.AccessFSWriteFile, "/dev/pts").IgnoreIfMissing())
	case Landlock:
		handled = allWrites | ll.AccessFSReadFile
		rules = p.siblings().rules()
	default:
		return nil, nil
	}
	config := landlock.Config{HandledAccessFS: known(handled|ll.AccessFSResolveUnix, abi)}
	if p.Mode == Full && abi >= abiTCP {
		config.HandledAccessNet = ll.AccessNetConnectTCP // the supervisor makes every connection
	}
	if abi >= abiScopes {
		config.Scoped = scopes
	}
	for _, rule := range p.Policy.Rules {
		if rule.Effect != guard.Socket || abi < abiUnixSockets {
			continue
		}
		for _, path := range existing(rule) {
			rules = append(rules, landlock.PathAccess(ll.AccessFSResolveUnix, path).IgnoreIfMissing())
		}
	}
	if abi >= abiUnixSockets { // for a group's sockets, where no supervisor can connect on the command's behalf
		rules = append(rules, landlock.PathAccess(ll.AccessFSResolveUnix, p.Policy.Session+"/tmp").IgnoreIfMissing())
	}
	return newRuleset(config, rules)
}

func newRuleset(config landlock.Config, rules []landlock.Rule) (*os.File, error) {
	fd, _, err := config.NewRulesetFD(rules...)
	if err != nil {
		return nil, fmt.Errorf("building the Landlock ruleset: %w", err)
	}
	return os.NewFile(uintptr(fd), "Landlock ruleset"), nil
}

// enterDomain restricts this thread, unless there is no ruleset.
func enterDomain(ruleset *os.File) error {
	if ruleset == nil {
		return nil
	}
	if err := forbidNewPrivileges(); err != nil {
		return err
	}
	if err := ll.LandlockRestrictSelf(int(ruleset.Fd()), 0); err != nil {
		return fmt.Errorf("entering the Landlock domain: %w", err)
	}
	return nil
}
