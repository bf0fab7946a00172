package sandbox

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// MaxInput is how much input may wait for a command that does not read.
const MaxInput = 1 << 20

// The errors of [Process.Write].
var (
	ErrStdinClosed = errors.New("its stdin is closed")
	ErrStdinFull   = fmt.Errorf("it is not reading, and more than %d MiB of input would be waiting", MaxInput>>20)
)

// A Proc is a real command and all its descendants. It implements [Process].
// It has no goroutine: a runner decides when to look, in real time or virtual,
// and calls Drain and Report.
type Proc struct {
	Command
	Number  int // counts the sandbox's commands, from 1
	Watcher Watcher

	box  *Sandbox
	pid  int // the shell's; also the id of its process group and Unix session
	mark string
	kin  family

	stdin, stdinPeer, output, exitFD int // -1 when closed

	input    []byte // not yet in the pipe
	closing  bool   // end-of-file follows input
	exit     *Exit  // set once the shell is reaped
	reported bool   // the watcher knows of exit
	gone     bool
}

// Write implements [Process].
func (p *Proc) Write(input string) error {
	switch {
	case p.stdin < 0 || p.closing:
		return ErrStdinClosed
	case len(p.input)+len(input) > MaxInput:
		return ErrStdinFull
	}
	p.input = append(p.input, input...)
	p.Feed()
	return nil
}

// CloseStdin implements [Process].
func (p *Proc) CloseStdin() {
	p.closing = true
	p.Feed()
}

// Feed moves waiting input into the pipe, and reports whether that could wake a reader.
func (p *Proc) Feed() (fed bool) {
	if p.stdin < 0 {
		return false
	}
	if len(p.input) > 0 {
		if n, _ := unix.Write(p.stdin, p.input); n > 0 { // with stdinPeer open, the only error is a full pipe
			p.input, fed = p.input[n:], true
		}
	}
	if len(p.input) > 0 || !p.closing {
		return fed
	}
	closeFD(&p.stdin)
	awaitHangup(p.stdinPeer)
	return true
}

var readBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

// Drain hands the watcher the output that is there, and reports whether there was any.
// It stops after 1 MiB, the most that a pipe holds, so that a flood cannot starve the loop.
func (p *Proc) Drain() (drained bool) {
	buf := readBuffers.Get().(*[64 << 10]byte)
	defer readBuffers.Put(buf)
	for total := 0; p.output >= 0 && total < 1<<20; {
		n, err := unix.Read(p.output, buf[:])
		switch {
		case n > 0:
			p.Watcher.Output(buf[:n])
			total, drained = total+n, true
		case errors.Is(err, unix.EAGAIN):
			return drained
		case !errors.Is(err, unix.EINTR):
			closeFD(&p.output)
		}
	}
	return drained
}

// HasNews reports whether Report has anything to tell.
func (p *Proc) HasNews() bool {
	return !p.Finished() && (p.reap() && !p.reported || p.Over())
}

// Report tells the watcher if the shell has ended, and if the whole command has.
func (p *Proc) Report() {
	if p.Finished() || !p.reap() {
		return
	}
	gone := p.Over()
	p.Drain() // only now is it certain that everything has been written
	if !p.reported {
		p.reported = true
		p.Watcher.Exited(*p.exit)
	}
	if gone {
		p.release()
		p.Watcher.Gone()
	}
}

// Finished reports whether the command is gone and its watcher has heard the last of it.
func (p *Proc) Finished() bool { return p.box == nil }

// Signal implements [Process].
func (p *Proc) Signal(sig syscall.Signal) {
	if p.Over() { // its ids may be another's by now
		return
	}
	// List them first: once a parent dies, its children take a moment to show up as orphans.
	strays := slices.DeleteFunc(slices.Clone(p.Members()), func(pid int) bool {
		group, _ := unix.Getpgid(pid)
		return group == p.pid
	})
	_ = unix.Kill(-p.pid, sig) // a process that has just ended needs no signal
	for _, pid := range strays {
		_ = unix.Kill(pid, sig)
	}
}

// SignalOne signals one process, if it is still this command's.
func (p *Proc) SignalOne(pid int, sig syscall.Signal) {
	if p.Owns(pid) {
		_ = unix.Kill(pid, sig)
	}
}

// Session is the id of the command's Unix session.
func (p *Proc) Session() int { return p.pid }

// Owns reports whether pid is a process of this command.
func (p *Proc) Owns(pid int) bool {
	session, err := unix.Getsid(pid)
	return err == nil && !p.gone && (session == p.pid || slices.Contains(p.kin.pids, pid))
}

// Position is pid's place in the command's process tree when it was last seen: parents
// before children, elder before younger. It is -1 where the tree cannot be read.
func (p *Proc) Position(pid int) int { return slices.Index(p.kin.pids, pid) }

// reap reports whether the shell has ended.
func (p *Proc) reap() bool {
	if p.exit != nil {
		return true
	}
	var status unix.WaitStatus
	if pid, _ := unix.Wait4(p.pid, &status, unix.WNOHANG, nil); pid != p.pid {
		return false
	}
	p.exit = &Exit{Code: status.ExitStatus()}
	if status.Signaled() {
		*p.exit = KilledBy(status.Signal())
	}
	closeFD(&p.exitFD)
	return true
}

// Over reports whether every process of the command has ended.
func (p *Proc) Over() bool {
	p.gone = p.gone || p.reap() && !p.hasSurvivors()
	return p.gone
}

// groupSurvives is hasSurvivors for a system whose process tree cannot be read.
func (p *Proc) groupSurvives() bool {
	for {
		if pid, _ := unix.Wait4(-p.pid, nil, unix.WNOHANG, nil); pid <= 0 {
			return unix.Kill(-p.pid, 0) == nil
		}
	}
}

func (p *Proc) release() {
	if p.Finished() {
		return
	}
	p.gone = true
	p.closeAll()
	p.disown()
	delete(p.box.running, p)
	p.box = nil
}

func (p *Proc) closeAll() {
	for _, fd := range []*int{&p.stdin, &p.stdinPeer, &p.output, &p.exitFD} {
		closeFD(fd)
	}
}

func closeFD(fd *int) {
	if *fd >= 0 {
		unix.Close(*fd)
		*fd = -1
	}
}

// A Poller waits for descriptors. It is a copy, so any goroutine may use it.
type Poller []unix.PollFd

// Poller wakes when the shell ends, when waiting input would fit and, if asked, on output.
func (p *Proc) Poller(output bool) Poller {
	fds := make(Poller, 0, 4).With(p.exitFD)
	if output {
		fds = fds.With(p.output)
	}
	if len(p.input) > 0 && p.stdin >= 0 {
		fds = append(fds, unix.PollFd{Fd: int32(p.stdin), Events: unix.POLLOUT})
	}
	return fds
}

// With also wakes when fd can be read.
func (fds Poller) With(fd int) Poller {
	if fd < 0 {
		return fds
	}
	return append(fds, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
}

// Wait blocks for at most d, and reports whether a descriptor is ready. It may return early for no reason.
func (fds Poller) Wait(d time.Duration) bool { return poll(fds, d) }
