//go:build hosts && linux

package hosttest

import (
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"ackit/internal/mocknet"
)

func init() { mocknet.RunStage() }

// RunAmongMocks is [World.Run] on a machine of package mocknet, where the model answers for every
// provider's own HTTPS address. It takes root.
func (w *World) RunAmongMocks(command ...string) *Run {
	w.t.Helper()
	if os.Getuid() != 0 {
		missing(w.t, errors.New("making the mock network takes root"))
	}
	socket := w.root + "/model"
	listener, err := net.Listen("unix", socket)
	must(w.t, err)
	w.handOver()
	uid, _ := user()
	setup := fmt.Sprintf("cp %s/passwd /etc/passwd; ln -s %s %s; mount -t tmpfs tmpfs /tmp; cat %s >>/etc/ssl/certs/ca-certificates.crt", w.root, socket, mocknet.Provider, mocknet.CA)
	run := &Run{t: w.t, cmd: mocknet.Machine{User: uid, Setup: setup}.Command(command...), command: command, model: serveModel(listener, w.scripts)}
	run.cmd.Dir, run.cmd.Env = w.Workspace, append([]string{"NODE_EXTRA_CA_CERTS=" + mocknet.CA}, w.Env...)
	run.cmd.Stdout, run.cmd.Stderr = &run.stdout, &run.stderr
	must(w.t, run.cmd.Start())
	defer time.AfterFunc(runLimit, run.kill).Stop()
	run.wait()
	return run
}
