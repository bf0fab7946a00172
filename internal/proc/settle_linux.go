package proc

import (
	"fmt"
	"runtime"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"loopsim/internal/vtime"
)

const (
	// A stop or an exit ends a pause at once. Any other wait is found by looking,
	// at intervals that grow with the time for which the processes have been awake.
	shortestPause = 15 * time.Microsecond
	longestPause  = 2 * time.Millisecond

	// longestSettle lets the caller give up, or notice Ctrl+C.
	longestSettle = 100 * time.Millisecond
	// napInterval is how often Go's runtime gets a round of housekeeping while the processes are busy.
	napInterval = 10 * time.Millisecond
)

// CanTrace says why there can be no supervisor here. If there can, it returns what one needs.
var CanTrace = sync.OnceValues(func() ([]vtime.Patch, error) {
	if err := tryTracing(); err != nil {
		return nil, fmt.Errorf("this system does not allow tracing: %w", err)
	}
	return vtime.VDSOPatches()
})

// tryTracing starts a shell, and kills it before its first instruction.
func tryTracing() error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	pid, err := syscall.ForkExec("/bin/sh", []string{"sh", "-c", ""}, &syscall.ProcAttr{Sys: &syscall.SysProcAttr{Ptrace: true}})
	if err != nil {
		return err
	}
	return vtime.Discard(pid)
}

// catchUp tells the supervisor what a request says of the world outside.
func (k *keeper) catchUp(r *request) {
	s := k.supervisor
	if s == nil {
		return
	}
	if r.Op != opSettle || !r.Settle.Ring { // alarms ring at their own time, which may be a little before the instant
		s.Reach(r.Moment.Now)
	}
	s.NoteStamp(r.Moment.LastStamp)
	s.Stir()
}

func (k *keeper) state() State {
	s := k.supervisor
	if s == nil {
		return State{Next: vtime.Never}
	}
	return State{LastStamp: s.LastStamp(), Next: s.Next(), Events: s.Events(), Debugger: s.Debugger(), Online: s.Online()}
}

func (k *keeper) settle(r *Settle, now time.Duration, watched []int) State {
	s, deadline := k.supervisor, time.Now().Add(longestSettle)
	visible := make([]unix.PollFd, len(watched))
	for i, fd := range watched {
		visible[i] = unix.PollFd{Fd: int32(fd), Events: unix.POLLIN}
	}
	asleep := false
	for !asleep && k.awaitSleep(deadline) {
		if s.Nudge() || r.Ring && s.Ring(now, r.Order) {
			continue
		}
		s.Reach(now)
		if next := s.Next(); next < r.Until && !s.HasEvents() && s.Online() == "" && !Poll(visible, 0) {
			now = next
			s.Ring(now, r.Order)
			continue
		}
		s.Restamp()
		asleep = true
	}
	state := k.state()
	state.Now, state.Awake = now, !asleep
	state.Program, state.Command = s.Awake()
	return state
}

// awaitSleep sees to the processes until they are all asleep, or the deadline has passed.
func (k *keeper) awaitSleep(deadline time.Time) bool {
	s := k.supervisor
	began := time.Now()
	for now, napped := began, began; now.Before(deadline); now = time.Now() {
		k.reap()
		if !s.Resumed() {
			if s.Asleep() && !k.reap() && !k.isAsked() && !s.KillOrphans() {
				return true
			}
			if k.reap() { // just before the pause, which only a later signal can end
				continue
			}
		}
		if now.Sub(napped) > napInterval {
			s.WakeNappers()
			napped = now
		}
		k.pause(min(max(now.Sub(began)/8, shortestPause), longestPause), false)
	}
	return false
}

// isAsked reports whether a thread waits for the keeper to make a call for it.
func (k *keeper) isAsked() bool {
	return Poll([]unix.PollFd{{Fd: int32(k.listener()), Events: unix.POLLIN}}, 0)
}
