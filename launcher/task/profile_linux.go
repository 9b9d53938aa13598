package task

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"ackit/integrations"
)

// A login shell's profile may reset PATH, as Debian's does, and Codex runs each command in one.
// These start-up files put the shims back in front afterwards, and then stay out of the way: a
// virtual environment that is activated later comes first, as it would outside. For other
// shells, see profiles.

const bashEnv = `if shopt -q login_shell; then PATH=%s:$PATH; fi
`

// zshFile wraps one of the user's start-up files, since zsh has no hook that runs after them all.
const zshFile = `ZDOTDIR=${ACKIT_ZDOTDIR:-$HOME}
if [[ -r $ZDOTDIR/%[1]s ]]; then source $ZDOTDIR/%[1]s; fi
export ACKIT_ZDOTDIR=${ZDOTDIR:-$HOME} ZDOTDIR=%[2]s
`

// keepOnPath writes the start-up files beside the shims, and returns the variables that name them.
func keepOnPath(shims string, environ []string) (variables []string, err error) {
	dir := filepath.Dir(shims)
	files := map[string]string{"bash_env": fmt.Sprintf(bashEnv, shellQuote(shims))}
	if own := integrations.Getenv(environ, "BASH_ENV"); own != "" {
		// bash expands the variable's value as it would between double quotes.
		own = `"` + strings.ReplaceAll(own, `"`, `\"`) + `"`
		files["bash_env"] = "if [ -r " + own + " ]; then . " + own + "; fi\n" + files["bash_env"]
	}
	unexpanded := strings.NewReplacer(`\`, `\\`, "$", `\$`, "`", "\\`")
	variables = []string{"BASH_ENV=" + unexpanded.Replace(filepath.Join(dir, "bash_env"))}

	if filepath.Base(integrations.Getenv(environ, "SHELL")) == "zsh" {
		for _, name := range []string{".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"} {
			files[name] = fmt.Sprintf(zshFile, name, shellQuote(dir))
		}
		for _, name := range []string{".zshrc", ".zlogin"} {
			files[name] += "PATH=" + shellQuote(shims) + ":$PATH\n"
		}
		variables = append(variables, "ZDOTDIR="+dir, "ACKIT_ZDOTDIR="+cmp.Or(integrations.Getenv(environ, "ZDOTDIR"), integrations.Getenv(environ, "HOME")))
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o400); err != nil {
			return nil, err
		}
	}
	return variables, nil
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
