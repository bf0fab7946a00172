package proc

import (
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"loopsim/internal/vtime"
)

// macOS has no namespaces, no supervisor and no /proc, so a command is its process group.
// The keeper confines nothing: a confined command's arguments start with sandbox-exec.

const (
	noSignal         = 0
	closeOnExec      = 0
	allThreads       = 0
	descriptorFolder = "/dev/fd"
)

// The requests of ioctl for a terminal's settings.
const (
	GetTermios = unix.TIOCGETA
	SetTermios = unix.TIOCSETA
)

type system struct{}

// CanTrace says why there can be no supervisor here.
func CanTrace() ([]vtime.Patch, error) { return nil, errors.New("macOS cannot trace system calls") }

// CanIsolate says why there can be no namespaces here.
func CanIsolate() error { return errors.New("macOS has no namespaces") }

// KillChildren finds none here.
func KillChildren(string) {}

// AwaitHangup has no need to wait here.
func AwaitHangup(int) {}

func openIsolated(Config) (*Keeper, error) { return nil, nil }
func executable() (string, error)          { return os.Executable() }
func canList() bool                        { return false }
func pidOf(int) int                        { return 0 }

func (k *keeper) setUp() error                               { return nil }
func (k *keeper) prepare() error                             { return k.hearChildren() }
func (k *keeper) restrictThread(bool) (int, error)           { return -1, nil }
func (k *keeper) traced(int, unix.WaitStatus)                {}
func (k *keeper) catchUp(*request)                           {}
func (k *keeper) rewindPIDs()                                {}
func (k *keeper) poll(fds []unix.PollFd, d time.Duration)    { Poll(fds, d) }
func (k *keeper) answerCall()                                {}
func (k *keeper) settle(*Settle, time.Duration, []int) State { return State{} }
func (k *keeper) state() State                               { return State{} }
func (k *keeper) handleOn(int) []int                         { return nil }
func (k *keeper) heads() []Process                           { return nil }
func (k *keeper) processes(func(command int) bool) []Process { return nil }
func (k *keeper) describeProcesses() []Process               { return nil }

func (k *keeper) fork(_ *starter, s *Start, attributes *syscall.ProcAttr) (int, error) {
	return syscall.ForkExec(s.Path, s.Argv, attributes)
}

func ignoreHangup() (restore func()) {
	signal.Ignore(unix.SIGHUP)
	return func() { signal.Notify(make(chan os.Signal, 1), unix.SIGHUP) }
}

// withoutInheritance makes two descriptors that close on exec, while no process is being started.
func withoutInheritance(create func() ([2]int, error)) ([2]int, error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := create()
	if err == nil {
		unix.CloseOnExec(fds[0])
		unix.CloseOnExec(fds[1])
	}
	return fds, err
}

func socketPair() ([2]int, error) {
	return withoutInheritance(func() ([2]int, error) { return unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0) })
}

// Pipe returns one that closes on exec.
func Pipe() (r, w int, err error) {
	fds, err := withoutInheritance(func() (fds [2]int, err error) {
		fds = [2]int{-1, -1}
		err = unix.Pipe(fds[:])
		return fds, err
	})
	return fds[0], fds[1], os.NewSyscallError("pipe", err)
}

// Poll waits for at most d, and reports whether a descriptor is ready. It may return early for no reason.
func Poll(fds []unix.PollFd, d time.Duration) bool {
	n, _ := unix.Poll(fds, int((min(max(d, 0), time.Hour) + time.Millisecond - 1).Milliseconds())) // after an error the caller looks again
	return n > 0
}
