package vtime

import (
	"bytes"
	"strconv"

	"golang.org/x/sys/unix"
)

// Asleep reports whether no thread can run. The caller must then make sure that wait4 has nothing to report,
// since a thread that has stopped for the supervisor does not run either.
//
// One pass over the threads is not enough, as one can wake another that the pass has left behind.
// So no process may have used any CPU time during the pass.
func (s *Supervisor) Asleep() bool {
	if s.awake != nil && !s.awake.asleep(false) {
		return false
	}
	for _, p := range s.processes {
		p.cpu = cpuTime(p.id)
	}
	s.flushTerminals()
	for _, t := range s.threads {
		if !t.asleep(t.process.cpu != t.process.checkedCPU) {
			s.awake = t
			return false
		}
	}
	for _, p := range s.processes {
		if cpuTime(p.id) != p.cpu {
			return false
		}
	}
	for _, p := range s.processes {
		p.checkedCPU = p.cpu
	}
	s.awake = nil
	return true
}

// KillOrphans ends the new processes whose parent was killed before it could tell of them. That is certain
// only once all threads are asleep and wait4 has nothing to report: until then the parent's word may be on its way.
func (s *Supervisor) KillOrphans() (killed bool) {
	for id := range s.early {
		killed = unix.Tgkill(id, id, unix.SIGKILL) == nil || killed // a mere thread ends with its parent
	}
	return killed
}

// asleep needs two files, in this order. Only stat shows that a thread has been woken but not yet given to a CPU.
// But it says S while a call still runs. syscall names the call only once the thread is off the CPU,
// and only then does its CPU time hold its last run.
func (t *thread) asleep(hasRun bool) bool {
	if t.wait != nil && t.wait.brief {
		return false
	}
	var buffer [64]byte // the fields that matter come first
	stat := t.reread(&t.statFD, "stat", buffer[:])
	state := stat[bytes.LastIndexByte(stat, ')')+1:]
	lent := t.lentTo != nil && !t.lentTo.executed && !t.lentTo.ended
	if len(state) < 2 || state[1] == 'R' || state[1] == 'D' && !lent { // D is the disk, or a wait for a child of vfork
		return false
	}
	number, _, off := bytes.Cut(t.reread(&t.callFD, "syscall", buffer[:]), []byte(" "))
	if off && hasRun {
		call, _ := strconv.Atoi(string(number))
		t.noteBlock(call)
	}
	return off
}

// reread reads one of the thread's files in /proc, which it keeps open. It is empty if the thread has gone.
func (t *thread) reread(fd *int, name string, buffer []byte) []byte {
	if *fd < 0 {
		*fd, _ = unix.Open(t.procPath(name), unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	n, _ := unix.Pread(*fd, buffer, 0)
	return buffer[:max(n, 0)]
}

func (t *thread) closeFiles() {
	for _, fd := range []*int{&t.callFD, &t.statFD, &t.runsFD} {
		if *fd >= 0 {
			unix.Close(*fd)
			*fd = -1
		}
	}
}

// cpuTime is that of all the threads of a process, in nanoseconds.
func cpuTime(pid int) int64 {
	const scheduler = 2 // CPUCLOCK_SCHED
	var ts unix.Timespec
	_ = unix.ClockGettime(int32(^pid<<3|scheduler), &ts) // it stays 0 for a process that has gone
	return ts.Nano()
}
