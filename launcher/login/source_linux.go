package login

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"ackit/guard"
	"ackit/guard/fsutil"
)

const (
	maxSecretBytes = 64 << 10
	// commandLimit leaves time to type a passphrase.
	commandLimit = 2 * time.Minute
)

// read returns a secret. Its errors never quote one.
func (v *Vault) read(from guard.SecretSource) (secret string, err error) {
	var origin string
	switch {
	case from.Env != "":
		origin, secret = "$"+from.Env, v.getenv(from.Env)
	case from.File != "":
		origin = v.policy.Display(from.File)
		secret, err = readSecretFile(from.File)
	default:
		origin = "the output of " + fsutil.Printable(from.Command[0])
		secret, err = v.runCommand(from.Command)
	}
	switch secret = strings.TrimSpace(secret); {
	case err != nil:
		return "", err
	case secret == "":
		return "", fmt.Errorf(`%s is empty; put the secret there, or change its "from"`, origin)
	case !httpguts.ValidHeaderFieldValue(secret):
		return "", fmt.Errorf("%s has several lines or a control character; it must be the secret alone", origin)
	}
	return secret, nil
}

func readSecretFile(path string) (string, error) {
	content, err := fsutil.ReadFile(path, maxSecretBytes)
	if err != nil {
		return "", fmt.Errorf(`%w; check its "from"`, err)
	}
	return string(fsutil.Decode(content)), nil
}

// runCommand runs a program of the user's outside the sandbox. So nothing that a session could have
// written may be the program, be named by an argument, or be on its PATH, and it starts in "/".
func (v *Vault) runCommand(command []string) (string, error) {
	command = slices.Clone(command)
	for i, word := range command {
		command[i] = v.expandHome(word)
	}
	path := slices.DeleteFunc(filepath.SplitList(v.getenv("PATH")), func(dir string) bool {
		return !filepath.IsAbs(dir) || v.sessionCouldWrite(filepath.Join(dir, "program"))
	})
	program := command[0]
	if i := slices.IndexFunc(path, func(dir string) bool { return fsutil.Exists(filepath.Join(dir, program)) }); i >= 0 && !strings.Contains(program, "/") {
		program = filepath.Join(path[i], program)
	}
	if !filepath.IsAbs(program) {
		return "", fmt.Errorf("%s was not found in a directory of PATH that sessions can't write; install it there, or give its full path", fsutil.Printable(program))
	}
	for _, word := range append(strings.FieldsFunc(strings.Join(command[1:], " "), isWordBreak), program) {
		if word = v.expandHome(word); filepath.IsAbs(word) && !guard.Within(word, "/dev") && v.sessionCouldWrite(word) {
			return "", fmt.Errorf("its command uses %s, which a session could have written; move that out of the workspace, the caches and the temporary directories", v.policy.Display(word))
		}
	}

	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, command[1:]...)
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = "/", os.Stderr, time.Second
	cmd.Env = append(slices.Clip(v.environ), "PATH="+strings.Join(path, ":"), "PWD=/")
	output := &limitedBuffer{}
	cmd.Stdout = output
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s failed (%w); run it yourself to see why", fsutil.Printable(command[0]), cmp.Or(output.err, ctx.Err(), err))
	}
	return output.content.String(), nil
}

// isWordBreak finds the paths in an argument such as --config=PATH, or in a shell's script.
func isWordBreak(r rune) bool { return strings.ContainsRune(" \t\n=;&|<>()'\"`", r) }

// sessionCouldWrite follows symlinks one at a time, since a session could also have turned one.
func (v *Vault) sessionCouldWrite(path string) bool {
	anyTemporary := v.policy.Derive(func(p *guard.Policy) { p.TempRecords = "" })
	const maxSymlinks = 40
	for range maxSymlinks {
		dir := anyTemporary.Check(guard.Read, filepath.Dir(path)).Path
		resolved := filepath.Join(dir, filepath.Base(path))
		if guard.Within(path, v.policy.Workspace) || guard.Within(resolved, v.policy.Workspace) ||
			anyTemporary.Decide(guard.Request{Op: guard.Write, Path: resolved}).Allowed {
			return true
		}
		target, err := os.Readlink(resolved)
		if err != nil {
			return false
		}
		if path = target; !filepath.IsAbs(path) {
			path = filepath.Join(dir, target)
		}
	}
	return true
}

func (v *Vault) expandHome(path string) string {
	if rest, found := strings.CutPrefix(path, "~/"); found {
		return filepath.Join(v.policy.Home, rest)
	}
	return path
}

type limitedBuffer struct {
	content bytes.Buffer
	err     error
}

func (b *limitedBuffer) Write(text []byte) (int, error) {
	if b.content.Len()+len(text) > maxSecretBytes {
		b.err = errors.New("it printed more than 64 KiB")
		return 0, b.err
	}
	return b.content.Write(text)
}
