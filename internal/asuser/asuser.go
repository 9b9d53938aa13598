// Package asuser repeats a package's tests without root's privileges.
package asuser

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Rerun runs a copy of the test binary as that user and group, in a scratch home with a copy of
// testdata. The environment holds only HOME, CI and environ. It skips unless this process is root.
func Rerun(t *testing.T, id int, environ []string, args ...string) {
	if os.Getuid() != 0 {
		t.Skip("the other tests already run as an ordinary user")
	}
	dir, err := os.MkdirTemp("", "ackit-user") // only root could enter t.TempDir's parent
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	binary := filepath.Join(dir, filepath.Base(os.Args[0]))
	self, err := os.ReadFile("/proc/self/exe")
	if _, missing := os.Stat("testdata"); err == nil && missing == nil {
		err = os.CopyFS(filepath.Join(dir, "testdata"), os.DirFS("testdata"))
	}
	if err := errors.Join(err, os.WriteFile(binary, self, 0o755), os.Chown(dir, id, id)); err != nil {
		t.Fatal(err)
	}
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = dir, append([]string{"HOME=" + dir, "CI=" + os.Getenv("CI")}, environ...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, out)
	}
}
