package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

func prepareOS() error {
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("become a subreaper: %w", err)
	}
	// An unconfined command of root's can read any /proc/PID/environ, so blank ours. This is
	// a second line of defence, which a system without /proc/self/mem can do without.
	_ = blankSecrets()
	// The thread that forks is confined with the commands, so Landlock would let them trace it.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return fmt.Errorf("refuse tracing: %w", err)
	}
	return nil
}

// blankSecrets overwrites secrets in the block of memory that /proc/PID/environ
// shows. os.Getenv reads a copy, and still has them.
func blankSecrets() error {
	block, err := os.ReadFile("/proc/self/environ")
	if err != nil {
		return err
	}
	found := false
	for entry := range bytes.SplitSeq(block, []byte{0}) {
		name, value, _ := bytes.Cut(entry, []byte("="))
		for _, word := range []string{"KEY", "TOKEN", "SECRET", "PASSW", "CREDENTIAL", "BASE_URL"} {
			if bytes.Contains(bytes.ToUpper(name), []byte(word)) {
				clear(value)
				found = true
			}
		}
	}
	if !found {
		return nil
	}
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return err
	}
	const envStart = 50 - 3 // field 50 of proc_pid_stat(5), counted from the state, which is field 3
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	if len(fields) <= envStart {
		return errors.New("no env_start in /proc/self/stat")
	}
	address, err := strconv.ParseInt(string(fields[envStart]), 10, 64)
	if err != nil {
		return err
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer memory.Close()
	_, err = memory.WriteAt(block, address)
	return err
}

func closeOnExecPipe(fds []int) error { return unix.Pipe2(fds, unix.O_CLOEXEC) }

func poll(fds []unix.PollFd, d time.Duration) bool {
	timeout := unix.NsecToTimespec(int64(max(d, 0)))
	n, _ := unix.Ppoll(fds, &timeout, nil) // after an error the caller looks again
	return n > 0
}

// awaitHangup returns once readers of a pipe have been woken by its end-of-file.
// Closing our end is not enough: a parallel fork holds a copy until it execs.
func awaitHangup(readEnd int) {
	fds := []unix.PollFd{{Fd: int32(readEnd)}}
	for deadline := time.Now().Add(time.Second); fds[0].Revents == 0 && time.Now().Before(deadline); {
		poll(fds, time.Until(deadline))
	}
	// This takes the pipe's lock, which the last closer holds until it has woken everyone.
	_, _ = unix.IoctlGetInt(readEnd, unix.TIOCINQ)
}
