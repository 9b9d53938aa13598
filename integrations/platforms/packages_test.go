//go:build platforms && linux

package platforms

import (
	"debug/elf"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

func makeDist(t *testing.T, checkout, out string, variables ...string) {
	run(t, "make", append([]string{"-C", checkout, "dist", "DIST=" + out, "ONLY=linux/" + runtime.GOARCH, "VERSION=1.2.3"}, variables...)...)
}

// released returns the one file of `make dist` that matches the pattern.
func released(t *testing.T, pattern string) string {
	dir := filepath.Join(scratch, "dist")
	defer lock(dir)()
	if _, err := os.Stat(dir); err != nil {
		makeDist(t, source, dir)
	}
	matches, _ := filepath.Glob(filepath.Join(dir, pattern))
	if len(matches) != 1 {
		t.Fatalf("want one %s, got %q", pattern, matches)
	}
	return matches[0]
}

func TestReleaseIsReproducible(t *testing.T) {
	t.Parallel()
	sums := released(t, "SHA256SUMS")
	verify := command(t, "sha256sum", "--check", "--strict", sums)
	verify.Dir = filepath.Dir(sums)
	output(t, verify)

	// The copy has another path, other times and, for files that aren't programs, other modes.
	elsewhere, again := t.TempDir(), t.TempDir()
	run(t, "sh", "-ec", `umask 077; cd "$1"; git ls-files -zco --exclude-standard | xargs -0 cp --parents -t "$2"`, "-", source, elsewhere)
	makeDist(t, elsewhere, again, run(t, "git", "log", "-1", "--pretty=format:SOURCE_DATE_EPOCH=%ct"))
	run(t, "diff", sums, again+"/SHA256SUMS")
}

func TestPackagesRunTheDemo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, pattern, unpack string }{
		{"deb", "*.deb", "dpkg --install $package"},
		{"rpm", "*.rpm", "cd /; busybox rpm2cpio $package | busybox cpio -idu"},
		{"archive", "*.tar.gz", "tar -xzf $package --strip-components=1 -C /usr"},
	} {
		t.Run(c.name, func(t *testing.T) {
			demo, err := filepath.Abs(source + "/docs/demo")
			check(t, err)
			out := output(t, newContainer(t).run("--env package=/package --volume "+released(t, c.pattern)+":/package:ro --volume "+demo+":/demo:ro",
				"bash", "-ec", `PATH=/usr/bin:/usr/sbin; `+c.unpack+`
				ackit --version
				. /usr/share/bash-completion/completions/ackit; complete -p ackit
				zcat -f /usr/share/man/man1/ackit-run.1*
				setpriv --reuid=1000 --regid=1000 --clear-groups sh /demo/run.sh`))
			contains(t, out, "ackit 1.2.3 linux/", "__start_ackit", `--deny-read`, "In your own project")
		})
	}
}

func TestMakeInstallFromAClone(t *testing.T) {
	t.Parallel()
	checkout, err := filepath.Abs(source)
	check(t, err)
	clone, prefix := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--quiet", "--depth=1", "file://"+checkout, clone)
	run(t, "make", "-C", clone, "install", "PREFIX="+prefix)

	program, err := elf.Open(prefix + "/bin/ackit")
	check(t, err)
	defer program.Close()
	if program.Section(".interp") != nil {
		t.Error("the installed ackit is not static")
	}
	contains(t, run(t, "sh", clone+"/docs/demo/run.sh", prefix+"/bin/ackit"), "In your own project")
}
