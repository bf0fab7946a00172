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

func (t thread) activity() Activity {
	switch t.state {
	case 'Z', 'T', 't':
		return Idle
	case 'S':
		call, err := readProc(t.dir + "syscall")
		if err != nil {
			return Opaque
		}
		return waitActivity(call)
	}
	return Busy
}

// Activity says what the command's processes are doing. One pass over them is not
// enough, as a thread can wake another that the pass has left behind. So anything
// short of Busy needs a second pass that finds the same threads, none of which has run.
func (p *Proc) Activity() Activity {
	if p.Over() {
		return Idle
	}
	if !canInspect() {
		return Opaque
	}
	most := Idle
	p.kin.threads = p.kin.threads[:0]
	whole := p.walk(func(t thread) bool {
		p.kin.threads = append(p.kin.threads, t)
		if a := t.activity(); a > most {
			most, p.kin.doing = a, t.name
		}
		return most != Busy
	})
	if !whole || len(p.kin.threads) == 0 || p.Stirred() {
		return Busy
	}
	return most
}

// Stirred reports whether a process of the command has run or ended since Activity last looked.
func (p *Proc) Stirred() bool {
	if p.gone || !canInspect() {
		return false
	}
	if slices.ContainsFunc(p.kin.threads, func(t thread) bool { return look(t.dir) != t }) {
		return true
	}
	if p.exit == nil && p.reap() {
		return true
	}
	orphans, sure := p.orphans()
	return !sure || !slices.Equal(orphans, p.kin.orphans)
}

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
