package launcher

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"

	"ackit/launcher/terminal"
	"ackit/sandbox"
)

// catchSignals takes over the signals that are meant for the command. One that is ignored, as
// under nohup, stays so, and the command inherits that.
func catchSignals() <-chan os.Signal {
	caught := []os.Signal{
		unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGALRM,
		unix.SIGTSTP, unix.SIGCONT, unix.SIGWINCH, unix.SIGPIPE,
	}
	signals := make(chan os.Signal, 4*len(caught))
	for _, each := range caught {
		if !signal.Ignored(each) {
			signal.Notify(signals, each)
		}
	}
	return signals
}

// A confined command is a sandbox's own, or a tool as its shim sees it.
type confined interface {
	Signal(unix.Signal)
	SignalGroup(unix.Signal)
	Resume()
	Kill()
	Wait() (sandbox.Exit, error)
}

// A job makes this process and its command look like one process to the shell that started it.
type job struct {
	sandbox  confined
	terminal *terminal.Terminal // nil if there is none
	// beforeResume, if set, puts in force what the user granted during the stop.
	beforeResume func()

	askedToStop bool // SIGTSTP was passed on
	resumed     bool // the next SIGCONT is the one that ended our own stop
}

// attend returns when stops is closed.
func (j *job) attend(signals <-chan os.Signal, stops <-chan unix.Signal) {
	for {
		select {
		case received := <-signals:
			j.pass(received.(unix.Signal))
		case _, running := <-stops:
			if running {
				j.stop()
				continue
			}
			if j.terminal != nil {
				j.terminal.Pause()
				// A command that chose its own end may have meant to leave a mode on, as tput does.
				if exit, err := j.sandbox.Wait(); err != nil || exit != (sandbox.Exit{}) {
					j.terminal.ResetScreen()
				}
			}
			return
		}
	}
}

func (j *job) pass(received unix.Signal) {
	switch received {
	case unix.SIGPIPE: // about our own output
	case unix.SIGWINCH:
		if j.terminal != nil {
			j.terminal.Resize()
		} else {
			j.sandbox.Signal(received)
		}
	case unix.SIGCONT:
		if j.resumed {
			j.resumed = false
		} else {
			j.resume() // after a SIGSTOP, the shell has put back its own terminal settings
		}
	case unix.SIGINT, unix.SIGQUIT, unix.SIGTSTP:
		j.askedToStop = received == unix.SIGTSTP
		if j.terminal == nil || j.terminal.SignalForeground(received) != nil {
			j.sandbox.SignalGroup(received)
		}
	case unix.SIGHUP:
		j.sandbox.SignalGroup(received)
		j.sandbox.Resume()
	default:
		j.sandbox.Signal(received)
	}
}

// stop follows the command into its stop, so that the shell gives a prompt, and `fg` resumes both.
func (j *job) stop() {
	if j.terminal == nil && !j.askedToStop {
		return // whoever stopped the command will continue it, and would not continue us
	}
	// In raw mode Ctrl-Z reached only the command, and not a script that started us.
	wholeGroup := j.terminal != nil && j.terminal.Pause() && !j.askedToStop
	raise(unix.SIGTSTP, wholeGroup)
	j.askedToStop, j.resumed = false, true
	j.resume()
}

func (j *job) resume() {
	if j.beforeResume != nil {
		j.beforeResume()
	}
	if j.terminal != nil {
		j.terminal.Pause()
		if j.terminal.Start() != nil {
			j.sandbox.Kill() // it would wait for its terminal for ever
		}
	}
	j.sandbox.Resume()
}
