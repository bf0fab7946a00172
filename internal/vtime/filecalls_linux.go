package vtime

import (
	"path"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"loopsim/internal/seccomp"
)

// A name is the two arguments by which a call names a file: a folder's descriptor, and a path from there.
type name struct{ folder, path int }

// cwd is the folder of a call that takes none.
const cwd = -1

// resolve returns a path by which the supervisor reaches the file.
func (n name) resolve(t *thread) string {
	given := t.readString(t.argument(n.path))
	switch {
	case strings.HasPrefix(given, "/"):
		return given
	case n.folder == cwd || int32(t.argument(n.folder)) == unix.AT_FDCWD:
		return t.procPath("cwd/" + given)
	}
	return t.fdPath(t.argument(n.folder)) + "/" + given
}

// folderOf leaves ".." alone, since only the file system knows where it leads.
func folderOf(file string) string {
	folder, _ := path.Split(strings.TrimRight(file, "/"))
	return folder
}

// An openCall opens a file, and stops if that is for writing.
type openCall struct {
	call  int
	name  name
	flags int
}

// anyFlags stands for flags that a filter cannot see.
const anyFlags = -1

func openCalls() []openCall {
	return append([]openCall{{unix.SYS_OPENAT, name{0, 1}, 2}, {unix.SYS_OPENAT2, name{0, 1}, anyFlags}}, olderOpens...)
}

func (c openCall) rule() seccomp.Rule {
	if c.flags == anyFlags {
		return seccomp.On(c.call, seccomp.Trace)
	}
	return seccomp.On(c.call, seccomp.Trace, seccomp.Has(c.flags, unix.O_WRONLY|unix.O_RDWR|unix.O_CREAT|unix.O_TRUNC))
}

func (c openCall) enter(s *Supervisor, t *thread) {
	file := c.name.resolve(t)
	if strings.HasPrefix(file, "/dev/") && !strings.HasPrefix(file, "/dev/shm/") {
		return
	}
	began := time.Now().UnixNano()
	t.onReturn = func(fd int64) {
		if fd < 0 {
			return
		}
		s.stampIfChanged(folderOf(file), began)
		if s.follow(t.fdPath(uint64(fd)), began) {
			t.stopUsesOf(uint32(fd))
		}
	}
}

// An editCall makes, removes or changes the files that it names, and so their folders.
type editCall struct {
	call  int
	names []name
}

func editCalls() []editCall {
	return append([]editCall{
		{unix.SYS_MKDIRAT, []name{{0, 1}}},
		{unix.SYS_MKNODAT, []name{{0, 1}}},
		{unix.SYS_UNLINKAT, []name{{0, 1}}},
		{unix.SYS_LINKAT, []name{{2, 3}}},
		{unix.SYS_SYMLINKAT, []name{{1, 2}}},
		{unix.SYS_RENAMEAT, []name{{0, 1}, {2, 3}}},
		{unix.SYS_RENAMEAT2, []name{{0, 1}, {2, 3}}},
		{unix.SYS_TRUNCATE, []name{{cwd, 0}}},
	}, olderEdits...)
}

func (c editCall) enter(s *Supervisor, t *thread) {
	began := time.Now().UnixNano()
	t.onReturn = func(result int64) {
		if result != 0 {
			return
		}
		s.Restamp()
		for _, n := range c.names {
			file := n.resolve(t)
			s.stampIfChanged(file, began)
			s.stampIfChanged(folderOf(file), began)
		}
	}
}

// A statCall reads a file's times. Stopping every one would make git status several times slower,
// so a process is given a filter for only those that it needs.
type statCall struct{ call, buffer int }

func statCalls() []statCall {
	return append([]statCall{{unix.SYS_NEWFSTATAT, 2}, {unix.SYS_STATX, 4}, {unix.SYS_FSTAT, 1}}, olderStats...)
}

var (
	// A shell only compares the times of two files, and a real time is rightly later than any virtual one.
	// It is given no filter, which all that it starts would inherit.
	shells = []string{"sh", "bash", "dash", "zsh", "ksh"}
	// buildTools compare the system's headers with what they have built. To them, a file that was there before is old.
	buildTools = []string{"make", "gmake", "ninja", "cmake"}
)

// mostDescriptors is how many get a filter each. After those, one filter stops the calls for all.
const mostDescriptors = 6

// stopUsesOf makes the process stop when it closes a descriptor that it has opened for writing, or asks for its times.
func (t *thread) stopUsesOf(fd uint32) {
	p := t.process
	if slices.Contains(p.stoppedFDs, fd) || len(p.stoppedFDs) > mostDescriptors || slices.Contains(shells, p.name) {
		return
	}
	p.stoppedFDs = append(slices.Clip(p.stoppedFDs), fd)
	test := seccomp.Is(0, fd)
	if len(p.stoppedFDs) > mostDescriptors {
		test = seccomp.Masked(0, 1<<31, 0)
	}
	var rules []seccomp.Rule
	for _, call := range []int{unix.SYS_CLOSE, unix.SYS_FSTAT, unix.SYS_NEWFSTATAT, unix.SYS_STATX} {
		rules = append(rules, seccomp.On(call, seccomp.Trace, test))
	}
	t.atNextCall(func() { t.addFilter(rules) })
}

// stopStatsOfBuildTool makes a program that has just been run stop at every stat, if it is one.
func (t *thread) stopStatsOfBuildTool() {
	p := t.process
	if !p.builds || p.page == 0 {
		return
	}
	// All that it starts inherits the filter, so that stops only calls from near its own code, which its C library is.
	// Where addresses are random, a compiler's code lies elsewhere.
	r := t.registers()
	var rules []seccomp.Rule
	for _, c := range statCalls() {
		for _, address := range []uint64{r.PC() - 1<<31, r.PC() + 1<<31} {
			rules = append(rules, seccomp.On(c.call, seccomp.Trace, seccomp.From(address)))
		}
	}
	t.atNextCall(func() { t.addFilter(rules) })
}

func (c statCall) enter(s *Supervisor, t *thread) {
	p, fd := t.process, uint32(t.argument(0))
	// Any other call has met a build tool's filter by the chance of its address, which must have no effect.
	if p.builds || slices.Contains(p.stoppedFDs, fd) || len(p.stoppedFDs) > mostDescriptors && int32(fd) >= 0 {
		s.Restamp()
	}
	if !p.builds {
		return
	}
	modified, changed := unsafe.Offsetof(unix.Stat_t{}.Mtim), unsafe.Offsetof(unix.Stat_t{}.Ctim)
	if c.call == unix.SYS_STATX {
		modified, changed = unsafe.Offsetof(unix.Statx_t{}.Mtime), unsafe.Offsetof(unix.Statx_t{}.Ctime)
	}
	t.onReturn = func(result int64) {
		buffer := t.argument(c.buffer)
		mtime, ctime := t.readWords(buffer+uint64(modified), 1), t.readWords(buffer+uint64(changed), 1)
		const second = int64(time.Second)
		if result == 0 && mtime != nil && ctime != nil && mtime[0] > s.date()/second && ctime[0] < s.files.began/second {
			t.writeWords(buffer+uint64(modified), s.start/second-1, 0)
		}
	}
}
