package vtime

import (
	"fmt"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A Supervisor traces processes. The kernel ties a tracee to one thread, so all its methods must be
// called from one locked thread. It does not wait for processes: its owner does, and calls [Supervisor.Handle].
type Supervisor struct {
	config Config
	clock
	files files

	threads        map[int]*thread
	processes      []*process
	early          map[int]bool // new threads that have stopped before their parent has told of them
	awake          *thread      // the likeliest to be running
	resumed        bool
	alarms         []*alarm
	terminals      []terminal
	timerFDs       map[uint64]*timerFD // by the inode of their pipe
	socketTimeouts map[socketTimeout]time.Duration

	lastExec time.Duration // or exit
	recheck  bool          // the threads that watch the clock have something new to see
	events   []Event
	debugger string
}

// New returns a supervisor at time 0. The processes that it is given must be bound by [Rules].
func New(c Config) *Supervisor {
	return &Supervisor{
		config: c, start: c.Start, files: files{began: time.Now().UnixNano()},
		threads: map[int]*thread{}, early: map[int]bool{}, timerFDs: map[uint64]*timerFD{}, socketTimeouts: map[socketTimeout]time.Duration{},
	}
}

// Close frees what is held for processes that have all ended.
func (s *Supervisor) Close() {
	for _, w := range s.files.written {
		unix.Close(w.fd)
	}
	for _, tfd := range s.timerFDs {
		unix.Close(tfd.writeEnd)
	}
}

// Release is the first half of handing over a child that was started with SysProcAttr.Ptrace.
// The thread that started it calls this, and the supervisor's thread then calls [Supervisor.Adopt].
// Go cannot start a seized child, and only a seized thread can be interrupted.
func Release(pid int) error {
	if err := awaitStop(pid, 0); err != nil {
		return err
	}
	return ptrace(unix.PTRACE_DETACH, pid, uintptr(unix.SIGSTOP))
}

// Discard kills a child that was started with SysProcAttr.Ptrace, and says why it could not have been traced, if so.
func Discard(pid int) error {
	err := awaitStop(pid, 0)
	if err != nil {
		return err
	}
	err = unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESECCOMP)
	_ = unix.Kill(pid, unix.SIGKILL)
	_ = awaitStop(pid, 0) // it ends
	return err
}

// Adopt takes over a child that [Release] has left stopped after its exec, and lets it run.
func (s *Supervisor) Adopt(pid, command int) error {
	const options = unix.PTRACE_O_EXITKILL | unix.PTRACE_O_TRACESYSGOOD | unix.PTRACE_O_TRACESECCOMP |
		unix.PTRACE_O_TRACEFORK | unix.PTRACE_O_TRACEVFORK | unix.PTRACE_O_TRACECLONE | unix.PTRACE_O_TRACEEXEC | unix.PTRACE_O_TRACEEXIT
	if err := awaitStop(pid, unix.WUNTRACED); err != nil {
		return err
	}
	if err := ptrace(unix.PTRACE_SEIZE, pid, options); err != nil {
		return err
	}
	if err := awaitStop(pid, 0); err != nil {
		return err
	}
	t := s.addThread(pid, s.addProcess(pid, command), nil)
	s.executed(t)
	t.stopStatsOfBuildTool()
	t.fresh, t.continued = false, true
	_ = unix.Kill(pid, unix.SIGCONT) // if it has been killed, Handle hears of that
	s.resume(t, 0)
	return nil
}

func awaitStop(pid, options int) (err error) {
	var status unix.WaitStatus
	for err = unix.EINTR; err == unix.EINTR; { //nolint:errorlint // a bare errno
		_, err = unix.Wait4(pid, &status, options|unix.WALL, nil)
	}
	if err == nil && !status.Stopped() {
		err = fmt.Errorf("it ended before it could be traced (status %#x)", int(status))
	}
	return err
}

// Handle takes what wait4 has said of a thread, and lets the thread go on.
func (s *Supervisor) Handle(tid int, status unix.WaitStatus) {
	t := s.threads[tid]
	if !status.Stopped() {
		delete(s.early, tid)
		if t != nil {
			s.ended(t, status)
		}
		return
	}
	if t == nil && status>>16 == unix.PTRACE_EVENT_EXIT { // it was killed together with its parent
		_ = ptrace(unix.PTRACE_CONT, tid, 0)
		return
	}
	if t == nil {
		s.early[tid] = true
		return
	}

	signal := status.StopSignal()
	switch event := int(status >> 16); {
	case signal == unix.SIGTRAP|0x80:
		s.leaveCall(t)
	case event == unix.PTRACE_EVENT_SECCOMP:
		s.enterCall(t)
	case event == unix.PTRACE_EVENT_FORK, event == unix.PTRACE_EVENT_VFORK, event == unix.PTRACE_EVENT_CLONE:
		s.forked(t, event == unix.PTRACE_EVENT_VFORK)
	case event == unix.PTRACE_EVENT_EXEC:
		s.executed(t)
		if t.process.builds {
			t.onReturn = func(int64) { t.stopStatsOfBuildTool() }
		}
	case event == unix.PTRACE_EVENT_EXIT:
		s.Restamp()      // before its parent can look
		s.cancel(t.held) // KILL ends a hold
		t.held = nil
	case event == unix.PTRACE_EVENT_STOP && signal != unix.SIGTRAP:
		_ = ptrace(unix.PTRACE_LISTEN, tid, 0) // job control has stopped it, and it must stay so
		return
	case event == unix.PTRACE_EVENT_STOP:
		s.greet(t)
	default:
		s.resume(t, t.deliver(signal))
		return
	}
	if t.held == nil {
		s.resume(t, 0)
	}
}

func (s *Supervisor) resume(t *thread, signal unix.Signal) {
	request := unix.PTRACE_CONT
	if t.onReturn != nil {
		request = unix.PTRACE_SYSCALL
	}
	_ = ptrace(request, t.id, uintptr(signal)) // fails only if it has been killed, of which Handle hears next
	s.awake, s.resumed = t, true
}

// Resumed reports whether a thread has been let go on since the last call. It is then too early to ask [Supervisor.Asleep].
func (s *Supervisor) Resumed() bool {
	resumed := s.resumed
	s.resumed = false
	return resumed
}

func (s *Supervisor) forked(parent *thread, borrowsMemory bool) {
	message, err := unix.PtraceGetEventMsg(parent.id)
	if err != nil {
		return
	}
	id, p := int(message), parent.process
	if unix.Tgkill(p.id, id, 0) != nil { // it is no thread of the same process
		p = s.addProcess(id, p.command)
		p.inherit(parent.process)
		if parent.process.loadsPackages {
			parent.process.loadsPackages = false
			s.tellTime(parent.process)
		}
	}
	child := s.addThread(id, p, parent)
	if borrowsMemory {
		parent.lentTo = p
	}
	if s.early[id] {
		delete(s.early, id)
		s.greet(child)
		s.resume(child, 0)
	}
}

// greet sees to a thread's first stop. A new process has a copy of the clock, which may be out of date.
func (s *Supervisor) greet(t *thread) {
	if t.fresh && t.id == t.process.id {
		s.tellTime(t.process)
	}
	t.fresh = false
}

func (s *Supervisor) executed(t *thread) {
	p := t.process
	for _, other := range s.threads {
		if other.process == p {
			s.removeThread(other)
		}
	}
	*t = thread{id: p.id, process: p, parent: t.parent, place: t.place, children: t.children, callFD: -1, statFD: -1, runsFD: -1}
	s.threads[t.id] = t
	s.stopTimers(p, false)
	s.lastExec = s.now
	p.executed, p.isGo = true, nil

	if s.config.Events {
		p.argv = Argv(p.id)
		s.events = append(s.events, Event{At: s.instant, PID: p.id, Parent: p.parent, Argv: p.argv})
	}
	if s.config.Virtual {
		s.Restamp()
		s.furnish(t)
		if p.name == "date" && t.parent != nil {
			s.lookAtClock(t.parent, t)
		}
	}
}

func (s *Supervisor) ended(t *thread, status unix.WaitStatus) {
	s.removeThread(t)
	p := t.process
	if t.id != p.id { // the first thread is reported last
		return
	}
	s.stopTimers(p, true)
	p.ended, s.lastExec = true, s.now
	s.processes = slices.DeleteFunc(s.processes, func(other *process) bool { return other == p })
	if p.argv != nil {
		s.events = append(s.events, Event{At: s.instant, PID: p.id, Parent: p.parent, Argv: p.argv, Ended: true, Status: syscall.WaitStatus(status)})
	}
}

func (s *Supervisor) addProcess(id, command int) *process {
	p := &process{id: id, command: command}
	s.processes = append(s.processes, p)
	return p
}

func (s *Supervisor) addThread(id int, p *process, parent *thread) *thread {
	t := &thread{id: id, process: p, parent: parent, fresh: true, callFD: -1, statFD: -1, runsFD: -1}
	if parent != nil {
		parent.children++
		t.place = append(slices.Clip(parent.place), parent.children)
	}
	s.threads[id] = t
	return t
}

func (s *Supervisor) removeThread(t *thread) {
	if t.wait != nil {
		s.cancel(t.wait.alarm)
	}
	s.cancel(t.held)
	t.closeFiles()
	delete(s.threads, t.id)
	if s.awake == t {
		s.awake = nil
	}
}

// HasEvents reports whether [Supervisor.Events] has any.
func (s *Supervisor) HasEvents() bool { return len(s.events) > 0 }

// Events returns those since the last call.
func (s *Supervisor) Events() []Event {
	events := s.events
	s.events = nil
	return events
}

// Debugger names a program that has tried to trace another, which it cannot while it is traced itself.
func (s *Supervisor) Debugger() string { return s.debugger }

// Online names a living program that has connected to the machine's network.
func (s *Supervisor) Online() string {
	for _, p := range s.processes {
		if p.online {
			return p.name
		}
	}
	return ""
}

// Awake names the program that kept the tree from being asleep, and its command.
func (s *Supervisor) Awake() (name string, command int) {
	if s.awake == nil {
		return "", 0
	}
	return s.awake.process.name, s.awake.process.command
}
