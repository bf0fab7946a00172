package vtime

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A process is a group of traced threads.
type process struct {
	id, parent int
	command    int
	name       string   // the last part of argv[0]
	argv       []string // only if events are wanted, and it has run a program itself
	page       uint64   // where its page is, or 0 if it has none
	timers     map[int]*timer
	isGo       *bool // nil until it matters
	ticks      int   // its short waits that have timed out
	freeNaps   int
	work       stint

	executed, ended bool
	hasWatched      bool     // one of its threads has watched the clock
	online          bool     // it has connected to the machine's network
	loadsPackages   bool     // see [Supervisor.dateFor]
	socketsStop     bool     // a filter of its own stops the calls that a socket's timeout ends
	stoppedFDs      []uint32 // likewise, the uses of these descriptors
	builds          bool     // it is a build tool, or descends from one by fork alone

	cpu, checkedCPU int64 // its CPU time at the last look, and at the last one that found it asleep
}

func (p *process) inherit(parent *process) {
	p.parent, p.name, p.page, p.isGo = parent.id, parent.name, parent.page, parent.isGo
	p.socketsStop, p.stoppedFDs, p.builds = parent.socketsStop, parent.stoppedFDs, parent.builds
}

// A thread is one tracee. Methods that touch its registers need it to be stopped.
type thread struct {
	id       int
	process  *process
	parent   *thread
	place    []int // the path to it in its command's tree: each step is a child's number
	children int
	lentTo   *process // the child that it has made with vfork

	entry    registers          // at the start of its present call
	onReturn func(result int64) // if set, the thread stops at the end of that call
	injected bool               // the call starts for the second time, after one of ours

	wait, interrupted *wait
	held              *alarm // it stays stopped until this rings
	watch             watch
	pauses            int    // see [Supervisor.nap]
	runs              string // what schedstat said when it was last seen blocked

	fresh     bool // it has not had its first stop
	continued bool // the next CONT is the supervisor's own

	callFD, statFD, runsFD int // its files in /proc, or -1
}

func ptrace(request, tid int, data uintptr) error {
	if _, _, errno := unix.RawSyscall6(unix.SYS_PTRACE, uintptr(request), uintptr(tid), 0, data, 0, 0); errno != 0 {
		return errno
	}
	return nil
}

// Errors are dropped from here on. They mean that the thread has been killed, of which the supervisor hears next.

func (t *thread) registers() (r registers) {
	_ = unix.PtraceGetRegs(t.id, &r.PtraceRegs)
	return r
}

func (t *thread) setRegisters(r registers) { _ = unix.PtraceSetRegs(t.id, &r.PtraceRegs) }

func (t *thread) argument(i int) uint64 { return *t.entry.argument(i) }

// finish makes the call that is ending look as if it had been made as the program wrote it, with this result.
func (t *thread) finish(result int64) {
	r := t.entry
	r.setResult(result)
	t.setRegisters(r)
}

// answer gives the call that is starting a result, in place of making it.
func (t *thread) answer(result int64) {
	r := t.entry
	r.setResult(result)
	t.setCall(r, -1)
}

// replace makes another call in place of the one that is starting. then must finish it.
func (t *thread) replace(then func(result int64), call int, arguments ...uint64) {
	r := t.entry
	for i, value := range arguments {
		*r.argument(i) = value
	}
	t.setCall(r, call)
	t.onReturn = then
}

// inject makes another call before the one that is starting, which then starts again.
func (t *thread) inject(then func(result int64), call int, arguments ...uint64) {
	t.replace(func(result int64) {
		t.setRegisters(t.entry.rewound())
		t.injected = true
		then(result)
	}, call, arguments...)
}

// atNextCall stops the thread at the start of its next call, whichever that is. It must be in no call now, or at the end of one.
func (t *thread) atNextCall(do func()) {
	t.onReturn = func(int64) {
		t.entry = t.registers()
		do()
	}
}

// deliver returns the signal that the thread is to get.
func (t *thread) deliver(signal unix.Signal) unix.Signal {
	if signal == unix.SIGCONT && t.continued {
		t.continued = false
		return 0
	}
	if t.interrupted != nil && t.catches(signal) {
		t.interrupted = nil // its call fails with EINTR, and does not start again
	}
	return signal
}

func (t *thread) catches(signal unix.Signal) bool {
	caught, _ := strconv.ParseUint(t.field("status", "SigCgt"), 16, 64)
	return caught>>(signal-1)&1 == 1
}

func (t *thread) procPath(name string) string {
	id := strconv.Itoa(t.id)
	return "/proc/" + id + "/task/" + id + "/" + name
}

func (t *thread) field(file, label string) string { return Field(t.procPath(file), label) }

// Field is the value of a labelled line in a file of /proc, or empty. The first line is not looked at.
func Field(path, label string) string {
	data, _ := os.ReadFile(path) // a process that has gone has none
	_, rest, _ := strings.Cut(string(data), "\n"+label+":")
	value, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(value)
}

// Argv returns the arguments of a process.
func Argv(pid int) []string {
	data, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/cmdline")
	return strings.Split(strings.TrimRight(string(data), "\x00"), "\x00")
}

// copyMemory moves bytes from or to a process, and returns how many.
func copyMemory(call uintptr, pid int, address uint64, data []byte) int {
	local := unix.Iovec{Base: &data[0], Len: uint64(len(data))}
	remote := unix.RemoteIovec{Base: uintptr(address), Len: len(data)}
	n, _, errno := unix.RawSyscall6(call, uintptr(pid), uintptr(unsafe.Pointer(&local)), 1, uintptr(unsafe.Pointer(&remote)), 1, 0)
	if errno != 0 {
		return 0
	}
	return int(n)
}

func (t *thread) read(address uint64, into []byte) int {
	return copyMemory(unix.SYS_PROCESS_VM_READV, t.id, address, into)
}

func (t *thread) write(address uint64, data []byte) bool {
	return len(data) == 0 || copyMemory(unix.SYS_PROCESS_VM_WRITEV, t.id, address, data) == len(data)
}

// readWords returns nil if the memory cannot be read.
func (t *thread) readWords(address uint64, n int) []int64 {
	data := make([]byte, 8*n)
	if t.read(address, data) != len(data) {
		return nil
	}
	words := make([]int64, n)
	for i := range words {
		words[i] = int64(binary.LittleEndian.Uint64(data[8*i:]))
	}
	return words
}

func (t *thread) writeWords(address uint64, words ...int64) bool {
	return t.write(address, bytesOf(words...))
}

func bytesOf(words ...int64) (data []byte) {
	for _, word := range words {
		data = binary.LittleEndian.AppendUint64(data, uint64(word))
	}
	return data
}

func (t *thread) readString(address uint64) string {
	for _, size := range []int{256, unix.PathMax} {
		data := make([]byte, size)
		if text, _, whole := bytes.Cut(data[:t.read(address, data)], []byte{0}); whole {
			return string(text)
		}
	}
	return ""
}

func failure(errno unix.Errno) int64 { return -int64(errno) }
