//go:build platforms && linux

package platforms

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"testing"
)

// Parts of the sentences in which ackit states a limit.
const (
	noWall         = "No Landlock wall stands behind the supervisor"
	frozen         = "Directories above a protected path are frozen"
	noTruncate     = "truncate(2) is refused everywhere"
	noSignalScope  = "can signal your other processes"
	noSocketRule   = "Landlock ABI 9"
	noKillableWait = "Without WAIT_KILLABLE_RECV"
	noBorrowing    = "Without pidfd_getfd"
)

func resultOf(t *testing.T, cmd *exec.Cmd) (string, int) {
	out, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func TestContainer(t *testing.T) {
	t.Parallel()
	native.whole(t)
	for name, flags := range map[string]string{"root": "", "user": "--user 1000 --cap-drop=all"} {
		t.Run(name, func(t *testing.T) {
			sh := shell(func(t *testing.T, script string) (string, int) {
				return resultOf(t, newContainer(t).run(flags, "sh", "-c", script))
			})
			// The control: this is a container in which a sandbox made of namespaces can't start.
			contains(t, sh.expect(t, 1, "unshare --user true"), "Operation not permitted")
			o := offer{mode: "full", limits: []string{noBorrowing}}
			o.isExplained(t, sh)
			o.holds(t, sh, everything)
			judgesConnections(t, sh)
		})
	}
}

func TestKernels(t *testing.T) {
	t.Parallel()
	const yama = "kernel.yama.ptrace_scope is 2"
	abi2 := offer{"full", "Landlock ABI 2", []string{noSignalScope, noSocketRule}}
	for _, c := range []struct {
		name string
		machine
		offer        // at Yama scope 1
		strict offer // at scope 2, if that is tried
		tests  selection
	}{
		{name: "6.1", tests: emulated, machine: machine{kernel: debian{"bookworm", "amd64"}}, offer: abi2,
			strict: offer{"landlock", yama, []string{frozen, noTruncate}}},
		{name: "6.1 without Landlock", tests: brief, machine: machine{debian{"bookworm", "amd64"}, "lsm=yama"},
			offer: offer{"seccomp", "Landlock is switched off", []string{noWall, noSignalScope}}, strict: offer{cause: yama}},
		{name: "6.1 on arm64", tests: brief, machine: machine{kernel: debian{"bookworm", "arm64"}}, offer: abi2},
		{name: "5.10", tests: emulated, machine: machine{kernel: debian{"bullseye", "amd64"}},
			offer: offer{"seccomp", "this kernel has no Landlock", []string{noWall, noKillableWait, noSignalScope}}},
		{name: "6.12", tests: emulated, machine: machine{kernel: debian{"trixie", "amd64"}},
			offer: offer{"full", "Landlock ABI 6", []string{noSocketRule}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			root := c.boot(t)
			setYama := func(scope int) { root.expect(t, 0, fmt.Sprint("echo ", scope, " >/proc/sys/kernel/yama/ptrace_scope")) }
			t.Log(root.expect(t, 0, "uname -rm"))
			setYama(1)
			c.isExplained(t, root.asUser())
			c.holds(t, root.asUser(), c.tests)
			judgesConnections(t, root.asUser())
			if *thorough {
				t.Run("as root", func(t *testing.T) { c.holds(t, root, everything) })
			}
			if c.strict.cause != "" {
				t.Run("Yama scope 2", func(t *testing.T) {
					setYama(2)
					c.strict.isExplained(t, root)
					c.strict.holds(t, root, brief)
				})
			}
		})
	}
}

// TestMissingFeatures takes from this machine's kernel what no kernel at hand lacks.
func TestMissingFeatures(t *testing.T) {
	t.Parallel()
	needs(t, "setpriv", "git")
	for _, c := range []struct {
		name, faults string
		maxABI       int
		offer
	}{
		{"Landlock ABI 1", "no-killable-wait", 1,
			offer{"full", "Landlock ABI 1 would stop renames", []string{noKillableWait, noSignalScope}}},
		{"Landlock ABI 1 and the listener taken", listenerTaken, 1,
			offer{"landlock", "listener", []string{frozen, noTruncate, "Renames and links between directories fail"}}},
		{"Landlock ABI 4 without pidfd_getfd", "no-pidfd-getfd", 4,
			offer{"full", "refusing outside Unix sockets is best effort", []string{noBorrowing, noSignalScope}}},
		{"no process_vm_readv", "no-vm-readv", 0, offer{mode: "full"}},
		{"Landlock blocked", "landlock-blocked no-pidfd-getfd", 0,
			offer{"seccomp", "the Landlock system calls are blocked", []string{noWall}}},
		{"grants ignored", "grants-ignored", 0, offer{"seccomp", "a Landlock grant has no effect on", []string{noWall}}},
		{"the listener taken", listenerTaken, 0, offer{"landlock", "listener", []string{frozen}}},
		{"neither layer", "no-landlock no-listener", 0, offer{cause: "nothing can enforce a policy here: this kernel has no Landlock"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			dir := kit{runtime.GOARCH, c.maxABI}.whole(t)
			root := shell(func(t *testing.T, script string) (string, int) {
				cmd := withFaults(t, c.faults, "/bin/sh", "-c", script)
				cmd.Dir, cmd.Env = "/", []string{"PATH=" + dir + "/bin:/usr/bin:/bin", "TMPDIR=" + os.TempDir()}
				return resultOf(t, cmd)
			})
			c.isExplained(t, root.asUser())
			c.holds(t, root.asUser(), essentials)
		})
	}
}
