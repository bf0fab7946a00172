package sandbox

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A timeoutArgument says which argument of a system call is its timeout, and how to tell that it is set.
type timeoutArgument struct {
	call  int
	index int
	isSet func(uint64) bool
}

func always(uint64) bool         { return true }
func pointer(v uint64) bool      { return v != 0 }
func milliseconds(v uint64) bool { return int32(v) >= 0 }

var timeouts = slices.Concat(olderTimeouts, []timeoutArgument{
	{unix.SYS_NANOSLEEP, 0, always},
	{unix.SYS_CLOCK_NANOSLEEP, 0, always},
	{unix.SYS_RESTART_SYSCALL, 0, always},
	{unix.SYS_PSELECT6, 4, pointer},
	{unix.SYS_PPOLL, 2, pointer},
	{unix.SYS_EPOLL_PWAIT, 3, milliseconds},
	{unix.SYS_EPOLL_PWAIT2, 3, pointer},
	{unix.SYS_FUTEX, 3, pointer},
	{unix.SYS_FUTEX_WAITV, 3, pointer},
	{unix.SYS_RT_SIGTIMEDWAIT, 2, pointer},
	{unix.SYS_SEMTIMEDOP, 3, pointer},
})

// waitActivity judges a sleeping thread by its /proc/PID/syscall: a number and six arguments, or "running".
func waitActivity(syscallFile string) Activity {
	fields := strings.Fields(syscallFile)
	if len(fields) < 7 {
		return Busy
	}
	call, _ := strconv.Atoi(fields[0])
	for _, t := range timeouts {
		if t.call == call {
			if v, _ := strconv.ParseUint(fields[1+t.index], 0, 64); t.isSet(v) {
				return Timed
			}
		}
	}
	return Idle
}
