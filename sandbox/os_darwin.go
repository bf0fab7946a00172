package sandbox

import (
	"time"

	"golang.org/x/sys/unix"
)

// macOS has no /proc, so a command is its process group, and its activity is opaque.

// family stays empty.
type family struct{ pids []int }

// CanInspect reports whether [Proc.Activity] can ever say more than Opaque.
func CanInspect() bool { return false }

// Activity is Opaque until the command is gone.
func (p *Proc) Activity() Activity {
	if p.Over() {
		return Idle
	}
	return Opaque
}

// Stirred cannot tell here.
func (p *Proc) Stirred() bool { return false }

// Doing says what keeps the command from being idle.
func (p *Proc) Doing() string { return "it is still running" }

// Members cannot list the processes here.
func (p *Proc) Members() []int { return nil }

// KillChildren finds none here.
func KillChildren(string) {}

func (p *Proc) adopt()             {}
func (p *Proc) disown()            {}
func (p *Proc) hasSurvivors() bool { return p.groupSurvives() }

func prepareOS() error { return nil }
func awaitHangup(int)  {}

func closeOnExecPipe(fds []int) error {
	return WithoutForks(func() error {
		if err := unix.Pipe(fds); err != nil {
			return err
		}
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
		return nil
	})
}

func poll(fds []unix.PollFd, d time.Duration) bool {
	n, _ := unix.Poll(fds, int(max(d, 0).Milliseconds())+1) // after an error the caller looks again
	return n > 0
}
