package proc

import (
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A command is a first process, with all that descend from it.
type command struct {
	number   int
	pid      int // of the first process, and of its group and Unix session
	news     int
	outlives bool
	exited   bool // the first process has
}

// A starter is a thread that starts commands. Landlock and seccomp bind a thread and all that it
// forks, so it is restricted once and used for nothing else. Its commands can signal one another.
type starter struct {
	work     chan func()
	listener int // for the calls that its filter asks about, or -1
}

func (k *keeper) starter(readOnly bool) (*starter, error) {
	if s := k.starters[readOnly]; s != nil {
		return s, nil
	}
	s := &starter{work: make(chan func()), listener: -1}
	go func() {
		runtime.LockOSThread() // for good, so that Go never uses it again
		for f := range s.work {
			f()
		}
	}()
	var err error
	s.do(func() { s.listener, err = k.restrictThread(readOnly) })
	if err != nil {
		close(s.work)
		return nil, fmt.Errorf("the sandbox cannot be set up: %w", err)
	}
	k.starters[readOnly] = s
	if k.isolated {
		keepSpareThreads()
	}
	return s, nil
}

// keepSpareThreads leaves Go with idle threads. One that it started later would take an id from among a command's.
func keepSpareThreads() {
	const spare = 3
	var locked, done sync.WaitGroup
	locked.Add(spare)
	for range spare {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

func (k *keeper) dismissStarters() {
	k.rewindPIDs()
	for _, s := range k.starters {
		close(s.work)
		unix.Close(s.listener)
	}
	clear(k.starters)
}

func (s *starter) do(f func()) {
	done := make(chan struct{})
	s.work <- func() { defer close(done); f() }
	<-done
}

func (k *keeper) listener() int {
	if s := k.starters[false]; s != nil {
		return s.listener
	}
	return -1
}

// start is the only place where a command starts. Each leads a Unix session of its own.
func (k *keeper) start(s *Start, fds []int) (pid int, err error) {
	from, err := k.starter(s.ReadOnly)
	if err != nil {
		return 0, err
	}
	news, err := unix.FcntlInt(uintptr(fds[3]), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	attributes := &syscall.ProcAttr{
		Dir: s.Dir, Env: s.Env, Files: []uintptr{uintptr(fds[0]), uintptr(fds[1]), uintptr(fds[2])},
		Sys: &syscall.SysProcAttr{Setsid: true, Setctty: s.Terminal, Ptrace: k.config.Trace != nil},
	}
	if s.NoHangup {
		restore := ignoreHangup()
		defer restore()
	}
	if pid, err = k.fork(from, s, attributes); err != nil {
		unix.Close(news)
		return 0, fmt.Errorf("cannot start %s in %s: %w", s.Path, s.Dir, err)
	}
	k.commands[s.Number] = &command{number: s.Number, pid: pid, news: news, outlives: s.Outlives}
	return pid, nil
}

// reap is the only place that waits for a command's processes. It reports whether any had news.
func (k *keeper) reap() (heard bool) {
	ended := false
	for {
		var status unix.WaitStatus
		pid, _ := unix.Wait4(-1, &status, unix.WNOHANG|allThreads, nil)
		if pid <= 0 {
			break
		}
		heard = true
		k.traced(pid, status)
		if status.Stopped() {
			continue
		}
		ended = true
		delete(k.orphans, pid)
		for _, c := range k.commands {
			if c.pid == pid && !c.exited {
				c.exited = true
				c.tell(News{byte(status), byte(status >> 8)})
			}
		}
	}
	for _, c := range k.commands {
		if c.exited && (ended || !canList()) && !k.survives(c) {
			c.tell(Gone)
			unix.Close(c.news)
			delete(k.commands, c.number)
		}
	}
	return heard
}

func (c *command) tell(news News) {
	_, _ = unix.Write(c.news, news[:]) // fails only if nobody listens any more
}

// survives reports whether a command whose first process has ended has any other.
func (k *keeper) survives(c *command) bool {
	if !canList() {
		return unix.Kill(-c.pid, 0) == nil
	}
	return slices.ContainsFunc(k.heads(), func(p Process) bool { return p.Command == c.number })
}

// Errors of kill are dropped: a process that has just ended needs no signal.

func (k *keeper) signal(s *Signal) {
	k.reap()
	c := k.commands[s.Command]
	if c == nil {
		return
	}
	if s.PID != 0 && !canList() {
		if session, _ := unix.Getsid(s.PID); session == c.pid {
			_ = unix.Kill(s.PID, s.Signal)
		}
		return
	}
	// List them first: once a parent dies, its children take a moment to show up as orphans.
	hasGroup := !canList()
	var others []int
	for _, p := range k.processes(func(command int) bool { return command == c.number }) {
		group, _ := unix.Getpgid(p.PID)
		switch {
		case s.PID == 0 && group == c.pid:
			hasGroup = true
		case s.PID == p.PID, s.PID == 0 && !s.Group:
			others = append(others, p.PID)
		}
	}
	if hasGroup {
		_ = unix.Kill(-c.pid, s.Signal)
	}
	for _, pid := range others {
		_ = unix.Kill(pid, s.Signal)
	}
}

// end kills every process, and waits until they are gone.
func (k *keeper) end(spare bool) error {
	doomed := func(number int) bool {
		c := k.commands[number]
		return c == nil || !spare || !c.outlives
	}
	deadline := time.Now().Add(5 * time.Second)
	for pause := 50 * time.Microsecond; time.Now().Before(deadline); pause = min(2*pause, idlePause) {
		k.reap()
		left := k.processes(doomed)
		for _, p := range left {
			_ = unix.Kill(p.PID, unix.SIGKILL)
		}
		numbers := slices.DeleteFunc(slices.Collect(maps.Keys(k.commands)), func(n int) bool { return !doomed(n) })
		for _, n := range numbers {
			k.signal(&Signal{Command: n, Signal: unix.SIGKILL, Group: true})
		}
		if len(left)+len(numbers) == 0 {
			return nil
		}
		k.pause(pause, false)
	}
	return errors.New("a process outlived KILL")
}
