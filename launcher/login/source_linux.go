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
	for _, named := range append(v.pathsIn(command[1:]), program) {
		if !isDevice(named) && v.sessionCouldWrite(named) {
			return "", fmt.Errorf("its command uses %s, which a session could have written; move that out of the workspace, the caches and the temporary directories", v.policy.Display(named))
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

// pathsIn returns what could be an absolute path in arguments such as --config=PATH, or in a shell's
// script. A path may hold spaces, so each run of words counts.
func (v *Vault) pathsIn(args []string) (paths []string) {
	const breaks = " \t\n=;&|<>()'\"`"
	home := strings.NewReplacer("${HOME}", v.policy.Home, "$HOME", v.policy.Home)
	for _, arg := range args {
		text, starts := home.Replace(arg)+"\n", []int{0}
		for end := range len(text) {
			if strings.IndexByte(breaks, text[end]) < 0 {
				continue
			}
			for _, start := range starts {
				if path := v.expandHome(text[start:end]); filepath.IsAbs(path) {
					paths = append(paths, path)
				}
			}
			starts = append(starts, end+1)
		}
	}
	return paths
}

// isDevice is true of /dev/null, /dev/stdin and their kin, but not of what is in /dev/shm.
func isDevice(path string) bool {
	dir := filepath.Dir(path)
	return dir == "/dev" && !fsutil.IsDir(path) || dir == "/dev/fd"
}

// sessionCouldWrite judges each symlink on the way too, since a session could point it elsewhere.
func (v *Vault) sessionCouldWrite(path string) bool {
	const maxSymlinks = 40
	anyTemporary := v.policy.Derive(func(p *guard.Policy) { p.TempRecords = "" })
	isWritable := func(path string) bool {
		return guard.Within(path, v.policy.Workspace) || anyTemporary.Decide(guard.Request{Op: guard.Write, Path: path}).Allowed
	}
	resolved, rest := "/", path
	for symlinks := 0; rest != ""; {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		next := filepath.Join(resolved, name)
		target, err := os.Readlink(next)
		if err != nil {
			resolved = next
			continue
		}
		if symlinks++; symlinks > maxSymlinks || isWritable(next) {
			return true
		}
		if rest = target + "/" + rest; filepath.IsAbs(target) {
			resolved = "/"
		}
	}
	return isWritable(resolved)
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
