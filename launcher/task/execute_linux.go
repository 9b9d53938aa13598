package task

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"ackit/guard"
	"ackit/launcher/control"
	"ackit/launcher/sessiondir"
	"ackit/launcher/toolstate"
	"ackit/sandbox"
)

// drainLimit ends the wait for a pipe that the task has passed to a process outside it.
const drainLimit = 10 * time.Second

// execute runs the command in a new sandbox, and fills in run.
func (r *Runner) execute(ctx context.Context, run *report, directory *sessiondir.Directory) error {
	task := run.task
	path, err := findExecutable(task)
	if err != nil {
		run.startFailure = err
		return nil
	}
	server, err := refuseInnerTasks(directory)
	if err != nil {
		return err
	}
	defer server.Close()
	run.policy.Prepare()

	streams, err := openPipes(run.output)
	if err != nil {
		return err
	}
	own := append(toolstate.Private(run.policy, os.Environ(), directory.Temp()),
		"TMPDIR="+directory.Temp(), "PWD="+task.Dir, control.SessionVariable+"="+directory.Path)
	run.started = time.Now()
	session, err := r.start(sandbox.Command{
		Path: path, Args: append([]string{task.Executable}, task.Args...), Dir: task.Dir,
		Env:    WithVariables(r.Environ, own...),
		Stdout: streams.writers[0], Stderr: streams.writers[1],
	}, &running{policyFrom: func(agent *guard.Policy) (*guard.Policy, error) { return runningTaskPolicy(agent, task, directory) }})
	if err == nil {
		defer r.forget(session)
		run.stoppedBy = awaitEnd(ctx, session, run, run.output.overflowed)
		var exit sandbox.Exit
		exit, err = session.Wait()
		run.code, run.signal = exit.Code, exit.Signal
	}
	streams.drain()
	run.endOutput()
	if failed, ok := errors.AsType[*sandbox.ExecError](err); ok {
		run.startFailure, err = failed.Err, nil
	}
	return err
}

// awaitEnd returns when the session has ended, with the reason if ackit ended it.
func awaitEnd(ctx context.Context, session *sandbox.Session, run *report, overflowed <-chan struct{}) (stoppedBy control.Outcome) {
	cancelled, timeout := ctx.Done(), time.After(run.task.Timeout)
	var graceOver <-chan time.Time
	stop := func(reason control.Outcome) {
		stoppedBy, cancelled, timeout, overflowed, graceOver = reason, nil, nil, nil, time.After(gracePeriod)
		session.SignalGroup(syscall.SIGTERM)
	}
	for {
		select {
		case event, running := <-session.Events():
			if !running {
				return stoppedBy
			}
			if event.Denied != nil {
				run.noteRefusal(event.Denied.Decision)
			}
		case <-cancelled:
			stop(control.Cancelled)
		case <-timeout:
			stop(control.TimedOut)
		case <-overflowed:
			stop(control.Overflowed)
		case <-graceOver:
			session.Kill()
		}
	}
}

// findExecutable searches $PATH for a bare name. Any other is relative to the task's directory.
func findExecutable(task guard.Task) (string, error) {
	path := task.Executable
	if strings.Contains(path, "/") && !filepath.IsAbs(path) {
		path = filepath.Join(task.Dir, path)
	}
	found, err := exec.LookPath(path)
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, exec.ErrDot) {
		err = exec.ErrNotFound
	}
	return found, err
}

// refuseInnerTasks answers a task that calls `ackit task`, which would wait for itself.
func refuseInnerTasks(directory *sessiondir.Directory) (*control.Server, error) {
	server, err := control.Listen(directory.Path)
	if err != nil {
		return nil, err
	}
	control.Task.Handle(server, func(context.Context, control.Caller, control.TaskQuery) (control.TaskResult, error) {
		return control.TaskResult{}, errors.New("a task can't start another task; run that command directly")
	})
	server.Start(nil)
	return server, nil
}

// pipes carry a task's standard output and standard error to a capture.
type pipes struct {
	readers, writers []*os.File
	reading          sync.WaitGroup
}

func openPipes(output *capture) (*pipes, error) {
	p := new(pipes)
	for _, stream := range output.streams {
		reader, writer, err := os.Pipe()
		if err != nil {
			p.drain()
			return nil, err
		}
		p.readers, p.writers = append(p.readers, reader), append(p.writers, writer)
		p.reading.Go(func() {
			defer reader.Close()
			_, _ = reader.WriteTo(stream) // only the deadline can fail it
		})
	}
	return p, nil
}

// drain waits for the rest of the output, once the task has ended.
func (p *pipes) drain() {
	for i, writer := range p.writers {
		writer.Close()
		_ = p.readers[i].SetReadDeadline(time.Now().Add(drainLimit)) // it may be closed already
	}
	p.reading.Wait()
}
