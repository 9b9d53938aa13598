package login

import (
	"fmt"
	"os"
	"path/filepath"

	"ackit/guard"
	"ackit/guard/fsutil"
	"ackit/sandbox/callout"
)

const javaStore = "cacerts"

// ServeFile implements [integrations.Vault].
func (v *Vault) ServeFile(path string, content []byte) {
	v.files[v.policy.Check(guard.Read, path).Path] = content
}

// Watches implements [callout.Handler].
func (v *Vault) Watches() (watches []callout.Watch) {
	for path := range v.files {
		watches = append(watches, callout.Watch{Ops: callout.Read | callout.ReadMissing, Path: path, Name: filepath.Base(path), Allowed: true})
	}
	if v.authority != nil {
		watches = append(watches, callout.Watch{Ops: callout.Read, Name: javaStore, Allowed: true})
	}
	return watches
}

// Handle implements [callout.Handler].
func (v *Vault) Handle(call *callout.Call) callout.Answer {
	if content, found := v.files[call.Path]; found {
		return callout.Content(content)
	}
	// A program that only copies the store must get the real one.
	if program, _ := os.Readlink(fmt.Sprint("/proc/", call.PID, "/exe")); filepath.Base(program) != "java" {
		return callout.Answer{}
	}
	file, err := call.Open()
	if err != nil {
		return callout.Answer{}
	}
	defer file.Close()
	content, err := fsutil.ReadAll(file, maxBundleBytes)
	if err == nil {
		content, err = v.extendJavaStore(content)
	}
	if err != nil {
		return callout.Answer{Note: "Java can't reach the hosts of this session's logins, because its trust store could not be extended: " + fsutil.Printable(err.Error())}
	}
	return callout.Content(content)
}
