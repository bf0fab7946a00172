// Package proc starts, confines, traces and reaps processes.
//
// Each sandbox has a [Keeper]: a second copy of this program, which is the parent of every command and
// the only one that waits for them. Where the system allows it, the keeper is the first process of new
// namespaces. When this program ends, in whatever way, the keeper ends every process that it has.
//
// The copy takes over in this package's init function, so a test binary needs no TestMain.
package proc

import (
	"strings"
	"syscall"
	"time"

	"loopsim/internal/vtime"
)

// Config is what a keeper does to the commands that it starts.
type Config struct {
	// Rules confine a command, unless they are nil. A confined keeper has namespaces if it can.
	Rules *Rules
	// ReadOnly confines a command that asks for it.
	ReadOnly Rules
	// Trace, if set, puts the commands under a supervisor.
	Trace *vtime.Config
	// NoNamespaces does without them even where they can be had.
	NoNamespaces bool
}

// Rules say what a command may reach. The paths are absolute, and have no symbolic link in them.
type Rules struct {
	Read, Write []string
	Network     bool
	MaxABI      int // holds Landlock to an older version, in tests
}

// RootOf is the first of roots that is path or holds it, or empty. All must be clean and absolute.
func RootOf(path string, roots ...string) string {
	for _, root := range roots {
		if rest, ok := strings.CutPrefix(path, root); ok && (rest == "" || rest[0] == '/' || root == "/") {
			return root
		}
	}
	return ""
}

// A Start asks for a command. With it come four descriptors: stdin, stdout, stderr, and a pipe for its [News].
type Start struct {
	Number    int // from 1, and new
	Path      string
	Argv, Env []string
	Dir       string
	ReadOnly  bool
	Terminal  bool // stdin becomes its controlling terminal
	NoHangup  bool // it ignores HUP
	Outlives  bool // it may go on after this program
}

// News of a command is first the wait status of its first process, low byte first. Once every other has ended too, Gone follows.
type News [2]byte

// Gone is no wait status.
var Gone = News{0xff, 0xff}

// A Signal goes to every process of a command, to the group of its first, or to one.
type Signal struct {
	Command int
	Signal  syscall.Signal
	Group   bool
	PID     int
}

// A Process is one that has not ended. Its ids are those that commands see.
type Process struct {
	PID, Parent int
	Command     int
	Argv        []string
	Running     bool // its first thread is on the CPU or waits for the disk
}

// A Moment tells a supervisor what has happened outside it.
type Moment struct {
	Now       time.Duration
	LastStamp int64 // the latest time that a file has been given
}

// A Settle asks a supervisor to let the processes run until all are asleep.
type Settle struct {
	// Ring also rings the alarms of this instant, in the given order of commands.
	Ring  bool
	Order []int
	// Until lets it go on to later instants before this one, until there is an event or one of the descriptors that come along can be read.
	Until time.Duration
}

// A State is where a supervisor stands.
type State struct {
	Moment
	Next     time.Duration // the instant of the next alarm
	Awake    bool          // the processes have not settled yet: ask again
	Program  string        // the one that is awake
	Command  int           // its command
	Events   []vtime.Event
	Debugger string // see [vtime.Supervisor.Debugger]
	Online   string // see [vtime.Supervisor.Online]
}

type operation int

const (
	opSetUp operation = iota
	opStart
	opSignal
	opSettle
	opState
	opProcesses
	opTerminal
	opListen
	opEnd
)

// A request has the fields that its operation needs.
type request struct {
	Op       operation
	Moment   Moment
	Config   *Config
	Isolated bool
	Start    *Start
	Signal   *Signal
	Settle   *Settle
	Spare    bool // the commands that outlive this program
}

type reply struct {
	Error     string
	Errno     syscall.Errno // the system's part of that
	Number    int           // a process id, or a port
	State     State
	Processes []Process
}
