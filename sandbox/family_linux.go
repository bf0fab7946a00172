package sandbox

import (
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// A command's family is its shell, the orphans that it has left to this program
// (a subreaper), and the descendants of both.
type family struct {
	pids    []int    // in the order of the tree, when last seen
	orphans []int    // among them
	threads []thread // as Activity last saw them
	doing   string   // a thread that was not idle
}

// nursery guards the program's one list of orphans, which every sandbox reads.
// The kernel may skip an entry if another is reaped during the read.
var nursery struct {
	sync.Mutex
	sessions map[int]bool // of running commands
}

// CanInspect reports whether [Proc.Activity] can ever say more than Opaque.
func CanInspect() bool { return canInspect() }

var canInspect = sync.OnceValue(func() bool {
	return unix.Access(mainThread()+"children", unix.F_OK) == nil && unix.Access(mainThread()+"syscall", unix.F_OK) == nil
})

// mainThread is the one that orphans are given to.
func mainThread() string { return threadDir(os.Getpid(), os.Getpid()) }

func threadDir(pid, tid int) string {
	return "/proc/" + strconv.Itoa(pid) + "/task/" + strconv.Itoa(tid) + "/"
}

func (p *Proc) adopt() {
	p.exitFD, _ = unix.PidfdOpen(p.pid, 0) // without one (-1), waits end by their timeout
	nursery.Lock()
	defer nursery.Unlock()
	if nursery.sessions == nil {
		nursery.sessions = map[int]bool{}
	}
	nursery.sessions[p.pid] = true
}

func (p *Proc) disown() {
	nursery.Lock()
	defer nursery.Unlock()
	delete(nursery.sessions, p.pid)
}

func (p *Proc) hasSurvivors() bool {
	if !canInspect() {
		return p.groupSurvives()
	}
	orphans, sure := p.orphans()
	return len(orphans) > 0 || !sure
}

// orphans lists the command's living orphans and reaps its dead ones.
// It is not sure while a stranger that could be one is in the middle of an exec.
func (p *Proc) orphans() (orphans []int, sure bool) {
	nursery.Lock()
	defer nursery.Unlock()
	for reaped := true; reaped; { // a dead orphan has handed over its children
		orphans, sure, reaped = nil, true, false
		for _, pid := range children(mainThread()) {
			ours, known := p.claims(pid)
			sure = sure && known
			if !ours {
				continue
			}
			if dead, _ := unix.Wait4(pid, nil, unix.WNOHANG, nil); dead == pid {
				reaped = true
			} else {
				orphans = append(orphans, pid)
			}
		}
	}
	return orphans, sure
}

// claims reports whether a child of the program is an orphan of this command.
func (p *Proc) claims(pid int) (ours, sure bool) {
	session, err := unix.Getsid(pid)
	switch {
	case err != nil || pid == p.pid:
		return false, true
	case session == p.pid || slices.Contains(p.kin.pids, pid):
		return true, true
	case nursery.sessions[session]:
		return false, true
	}
	if own, _ := unix.Getsid(0); session == own {
		return false, true
	}
	// It has a session of its own making, as a daemon does.
	environ, err := readProc(threadDir(pid, pid) + "environ")
	if err == nil && environ != "" {
		return hasEntry(environ, p.mark), true
	}
	now := look(threadDir(pid, pid))
	return false, now.state != 'R' && now.state != 'D'
}

func hasEntry(environ, entry string) bool {
	return strings.Contains("\x00"+environ, "\x00"+entry+"\x00")
}

// Members lists the command's processes.
func (p *Proc) Members() []int {
	if canInspect() {
		p.walk(func(thread) bool { return true })
	}
	return p.kin.pids
}

// walk visits each thread of the command until visit returns false. It reports
// whether it saw them all, and only then notes which processes they were.
func (p *Proc) walk(visit func(thread) bool) bool {
	var pids []int
	if !p.reap() && !descend(p.pid, &pids, visit) {
		return false
	}
	orphans, sure := p.orphans()
	for _, pid := range orphans {
		if !descend(pid, &pids, visit) {
			return false
		}
	}
	p.kin.pids, p.kin.orphans = pids, orphans
	return sure
}

func descend(pid int, pids *[]int, visit func(thread) bool) bool {
	*pids = append(*pids, pid)
	threads := []thread{look(threadDir(pid, pid))}
	if threads[0].siblings > 1 { // even a dead leader may have living threads
		tasks, _ := os.ReadDir("/proc/" + strconv.Itoa(pid) + "/task") // if it has just ended, a second look shows that
		for _, task := range tasks {
			if tid, _ := strconv.Atoi(task.Name()); tid != pid {
				threads = append(threads, look(threadDir(pid, tid)))
			}
		}
	}
	for _, t := range threads {
		if !visit(t) {
			return false
		}
		for _, child := range children(t.dir) {
			if !descend(child, pids, visit) {
				return false
			}
		}
	}
	return true
}

// KillChildren kills the program's own children that have entry in their environment,
// with their descendants. It is for processes that a library started, outside any sandbox.
func KillChildren(entry string) {
	tasks, _ := os.ReadDir("/proc/self/task") // without /proc there is nothing to find
	var pids []int
	for _, task := range tasks {
		for _, child := range children("/proc/self/task/" + task.Name() + "/") {
			if environ, _ := readProc(threadDir(child, child) + "environ"); hasEntry(environ, entry) {
				descend(child, &pids, func(thread) bool { return true })
			}
		}
	}
	for _, pid := range pids {
		_ = unix.Kill(pid, unix.SIGKILL)
	}
}

func children(threadDir string) []int {
	list, _ := readProc(threadDir + "children") // a thread that has ended has none
	var pids []int
	for field := range strings.FieldsSeq(list) {
		pid, _ := strconv.Atoi(field)
		pids = append(pids, pid)
	}
	return pids
}

// readProc is os.ReadFile in four system calls instead of ten: settling is mostly this.
func readProc(path string) (string, error) {
	fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var buf [4096]byte
	var content string
	for {
		n, err := unix.Read(fd, buf[:])
		if n > 0 {
			content += string(buf[:n])
		} else if !errors.Is(err, unix.EINTR) {
			return content, err
		}
	}
}
