package sandbox

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A thread is one look at /proc/PID/task/TID/status. Two looks are equal only if it did not run between them.
type thread struct {
	dir      string
	name     string
	state    byte // 0 if it is gone
	siblings int
	switches int
}

func look(dir string) thread {
	t := thread{dir: dir}
	status, err := readProc(dir + "status")
	if err != nil || status == "" {
		return t
	}
	field := func(name string) string {
		_, rest, _ := strings.Cut(status, name)
		value, _, _ := strings.Cut(rest, "\n")
		return value
	}
	number := func(name string) int {
		n, _ := strconv.Atoi(field(name))
		return n
	}
	t.name, t.state, t.siblings = field("Name:\t"), (field("\nState:\t") + "?")[0], number("\nThreads:\t")
	t.switches = number("\nvoluntary_ctxt_switches:\t") + number("\nnonvoluntary_ctxt_switches:\t")
	return t
}

// resting reports whether the thread may be waiting. State S does not prove it: a system call sets that while it still runs.
func (t thread) resting() bool { return strings.IndexByte("SZTt", t.state) >= 0 }

// activity is what the thread waits for, if it has not run since it was looked at, and otherwise Busy.
// Only its syscall file shows that it is off the CPU, and only then does the count of switches include its
// last run. So the order matters: a shell that is reaping its child shows state S, the old count, and no child.
func (t thread) activity() Activity {
	a := Idle
	if t.state == 'S' {
		if call, err := readProc(t.dir + "syscall"); err != nil {
			a = Opaque
		} else {
			a = waitActivity(call)
		}
	}
	if a == Busy || look(t.dir) != t {
		return Busy
	}
	return a
}

// Activity says what the command's processes are doing. One pass over them is not
// enough, as a thread can wake another that the pass has left behind. So the first
// only finds the threads, and a second has to show that none of them has run since.
func (p *Proc) Activity() Activity {
	if p.Over() {
		return Idle
	}
	if !canInspect() {
		return Opaque
	}
	p.kin.threads = p.kin.threads[:0]
	whole := p.walk(func(t thread) bool {
		p.kin.threads, p.kin.doing = append(p.kin.threads, t), t.name
		return t.resting()
	})
	if !whole || len(p.kin.threads) == 0 {
		return Busy
	}
	return p.secondPass()
}

func (p *Proc) secondPass() Activity {
	most := Idle
	for _, t := range p.kin.threads {
		if a := t.activity(); a > most {
			most, p.kin.doing = a, t.name
		}
		if most == Busy {
			return Busy
		}
	}
	if p.exit == nil && p.reap() {
		return Busy
	}
	if orphans, sure := p.orphans(); !sure || !slices.Equal(orphans, p.kin.orphans) {
		return Busy
	}
	return most
}

// Stirred reports whether a process of the command has run or ended since Activity last looked.
func (p *Proc) Stirred() bool { return !p.gone && canInspect() && p.secondPass() == Busy }

// Doing says what keeps the command from being idle.
func (p *Proc) Doing() string {
	switch p.Activity() {
	case Timed:
		return fmt.Sprintf("%s waits on a real timer", p.kin.doing)
	case Busy:
		return fmt.Sprintf("%s is busy on the CPU or the disk", p.kin.doing)
	}
	return "it keeps waking"
}
