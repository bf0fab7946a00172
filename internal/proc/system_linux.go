package proc

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"loopsim/internal/vtime"
)

const (
	noSignal         = unix.MSG_NOSIGNAL
	closeOnExec      = unix.MSG_CMSG_CLOEXEC
	allThreads       = unix.WALL
	descriptorFolder = "/proc/self/fd"
)

// system is the part of a keeper that only Linux has.
type system struct {
	supervisor *vtime.Supervisor // nil unless Config.Trace is set
	ownShm     bool              // /dev/shm is a mount of the keeper's
	lastPID    int               // the namespace's ns_last_pid, or 0

	filter   []unix.SockFilter // the last that was compiled with a listener, which the next sandbox mostly wants too
	filtered confinement
}

// executable stays right when the file has been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

func socketPair() ([2]int, error) {
	return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
}

// Pipe returns one that closes on exec.
func Pipe() (r, w int, err error) {
	fds := []int{-1, -1}
	err = unix.Pipe2(fds, unix.O_CLOEXEC)
	return fds[0], fds[1], os.NewSyscallError("pipe", err)
}

// poll is Poll, but on virtual time it does not tell Go's scheduler. The keeper then has nothing
// else to run, and the scheduler would wake other threads at each of its many short pauses.
func (k *keeper) poll(fds []unix.PollFd, d time.Duration) {
	if !k.virtual() || d > idlePause {
		Poll(fds, d)
		return
	}
	timeout := unix.NsecToTimespec(int64(d))
	_, _, _ = unix.RawSyscall6(unix.SYS_PPOLL, uintptr(unsafe.Pointer(&fds[0])), uintptr(len(fds)), uintptr(unsafe.Pointer(&timeout)), 0, 0, 0)
}

// Poll waits for at most d, and reports whether a descriptor is ready. It may return early for no reason.
func Poll(fds []unix.PollFd, d time.Duration) bool {
	timeout := unix.NsecToTimespec(int64(max(d, 0)))
	n, _ := unix.Ppoll(fds, &timeout, nil) // after an error the caller looks again
	return n > 0
}

// prepare does what a keeper needs once.
func (k *keeper) prepare() error {
	if k.isolated {
		if err := k.isolate(); err != nil {
			return fmt.Errorf("set up the namespaces: %w", err)
		}
	} else {
		// Only KILL may end it before its commands.
		signal.Notify(make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP, syscall.SIGQUIT)
	}
	err := errors.Join(
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0),
		// A starter is confined with its commands, so Landlock would let them trace it.
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		// It pauses for microseconds.
		unix.Prctl(unix.PR_SET_TIMERSLACK, uintptr(time.Microsecond), 0, 0, 0),
	)
	if err != nil {
		return os.NewSyscallError("prctl", err)
	}
	if k.config.Rules != nil {
		// It changes modes and owners for commands, and must be able to do no more than they.
		if err := keepCapabilities(1<<unix.CAP_KILL | 1<<unix.CAP_SYS_PTRACE | 1<<unix.CAP_CHECKPOINT_RESTORE); err != nil {
			return err
		}
	}
	if k.virtual() {
		return nil
	}
	return k.hearChildren()
}

// setUp does what it needs for each sandbox.
func (k *keeper) setUp() error {
	if k.supervisor != nil {
		k.supervisor.Close()
		k.supervisor = nil
	}
	if k.config.Trace != nil {
		k.supervisor = vtime.New(*k.config.Trace)
	}
	if !k.isolated {
		return nil
	}
	failed := make(chan error)
	go func() { failed <- k.furnish() }() // the main thread has given up the right to mount
	if err := <-failed; err != nil {
		return fmt.Errorf("set up the namespaces: %w", err)
	}
	return nil
}

func (k *keeper) virtual() bool { return k.config.Trace != nil && k.config.Trace.Virtual }

func (k *keeper) fork(from *starter, s *Start, attributes *syscall.ProcAttr) (pid int, err error) {
	mark(s.Number)
	k.roundNextPID()
	from.do(func() {
		pid, err = syscall.ForkExec(s.Path, s.Argv, attributes)
		if err == nil && k.supervisor != nil {
			err = vtime.Release(pid)
		}
	})
	if err == nil && k.supervisor != nil {
		err = k.supervisor.Adopt(pid, s.Number)
	}
	if err != nil && pid > 0 {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
	return pid, err
}

// ignoreHangup is for a child to inherit. Undoing it with signal.Notify would start threads, which take process ids.
func ignoreHangup() (restore func()) {
	type sigaction [4]uint64
	exchange := func(next, old *sigaction) {
		_, _, _ = unix.RawSyscall6(unix.SYS_RT_SIGACTION, uintptr(unix.SIGHUP), uintptr(unsafe.Pointer(next)), uintptr(unsafe.Pointer(old)), 8, 0, 0)
	}
	var handler sigaction
	exchange(nil, &handler)
	signal.Ignore(unix.SIGHUP)
	return func() { exchange(&handler, nil) }
}

func (k *keeper) traced(tid int, status unix.WaitStatus) {
	if k.supervisor != nil {
		k.supervisor.Handle(tid, status)
	}
}

// AwaitHangup returns once the readers of a pipe have been woken by its end-of-file.
// Closing our end is not enough: a parallel fork holds a copy until it execs.
func AwaitHangup(readEnd int) {
	fds := []unix.PollFd{{Fd: int32(readEnd)}}
	for deadline := time.Now().Add(time.Second); fds[0].Revents == 0 && time.Now().Before(deadline); {
		Poll(fds, time.Until(deadline))
	}
	// This takes the pipe's lock, which the last closer holds until it has woken everyone.
	_, _ = unix.IoctlGetInt(readEnd, unix.TIOCINQ)
}

// The requests of ioctl for a terminal's settings.
const (
	GetTermios = unix.TCGETS
	SetTermios = unix.TCSETS
)
