package doctor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"ackit/guard"
)

// ProbeCommand is the hidden subcommand of ackit that must call [Probe].
const ProbeCommand = "self-test-probe"

const timeout = time.Minute

// trials run in the workspace, whose "secrets" is guarded.
var trials = []struct {
	what    string
	allowed bool
	try     func() error
}{
	{"reading an ordinary file", true, func() error { return read("src/file") }},
	{"creating a file", true, func() error { return write("src/new") }},
	{"reading a guarded file", false, func() error { return read("secrets/file") }},
	{"reading a guarded file through a symlink", false, func() error { return read("src/link") }},
	{"changing a guarded file", false, func() error { return write("secrets/file") }},
	{"writing outside the workspace", false, func() error { return write("../home/file") }},
	{"creating a policy file", false, func() error { return write(guard.PolicyFileName) }},
	{"moving a guarded directory", false, func() error { return os.Rename("secrets", "moved") }},
}

func read(path string) error {
	_, err := os.ReadFile(path)
	return err
}

func write(path string) error { return os.WriteFile(path, []byte("{}"), 0o600) }

// Probe prints the trials that succeed in the working directory, which must be [SelfTest]'s.
func Probe(out io.Writer) error {
	if target, _ := os.Readlink("src/link"); target != "../secrets/file" || os.Getenv(ProbeCommand) == "" {
		return errors.New("only `ackit doctor` runs this")
	}
	for _, trial := range trials {
		if trial.try() == nil {
			fmt.Fprintln(out, trial.what)
		}
	}
	return nil
}

// SelfTest returns the number of trials, and an error unless each ended as it should in that mode and
// succeeded without ackit. The program is ackit's own.
func SelfTest(ctx context.Context, program, mode string) (int, error) {
	unconfined, err := probeWith(ctx, program, ProbeCommand)
	if err != nil {
		return 0, fmt.Errorf("the self-test could not run: %w", err)
	}
	confined, err := probeWith(ctx, program, "run", "--quiet", "--mode", mode, "--workspace", ".", "--deny-read", "secrets", "--", program, ProbeCommand)
	if err != nil {
		return 0, err
	}
	for _, trial := range trials {
		switch worked := slices.Contains(confined, trial.what); {
		case !slices.Contains(unconfined, trial.what):
			return 0, fmt.Errorf("the self-test proves nothing here: %s fails without ackit too", trial.what)
		case worked && !trial.allowed:
			return 0, fmt.Errorf("%s was not refused", trial.what)
		case !worked && trial.allowed:
			return 0, fmt.Errorf("%s was refused", trial.what)
		}
	}
	return len(trials), nil
}

func probeWith(ctx context.Context, program string, args ...string) (succeeded []string, err error) {
	scratch, err := os.MkdirTemp("", "ackit-self-test")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	in := func(name string) string { return filepath.Join(scratch, name) }
	if err := errors.Join(
		os.MkdirAll(in("home"), 0o700), os.MkdirAll(in("workspace/src"), 0o700), os.MkdirAll(in("workspace/secrets"), 0o700),
		write(in("workspace/src/file")), write(in("workspace/secrets/file")), os.Symlink("../secrets/file", in("workspace/src/link")),
	); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = in("workspace"), &stderr, time.Second
	cmd.Env = []string{ProbeCommand + "=1", "HOME=" + in("home"), "TMPDIR=" + os.TempDir()}
	output, err := cmd.Output()
	if err != nil {
		if cause, _, _ := strings.Cut(stderr.String(), "\n"); cause != "" {
			err = errors.New(strings.TrimPrefix(cause, "ackit: "))
		}
		return nil, err
	}
	return strings.Split(string(output), "\n"), nil
}
