package vtime

import (
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// The moments between sleeping and running are too short to provoke, so files stand in for a thread's in /proc.
func TestAThreadIsAsleepOnlyIfBothFilesSaySo(t *testing.T) {
	file := func(content string) int {
		path := t.TempDir() + "/file"
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
		fd, err := unix.Open(path, unix.O_RDONLY, 0)
		require.NoError(t, err)
		return fd
	}
	const inCall = "202 0x1 0x80 0x0 0x0 0x0 0x0 0x7ffd 0x7f00\n"
	for _, c := range []struct {
		why, state, call string
		asleep           bool
	}{
		{"it waits", "S", inCall, true},
		{"it is about to wait", "S", "running\n", false},
		{"it has been woken, and another CPU has yet to hear", "R", inCall, false},
		{"it waits for the disk", "D", inCall, false},
	} {
		for _, hasRun := range []bool{false, true} {
			th := &thread{process: &process{}, statFD: file("7 (a) R (b) " + c.state + " 1 7 7"), callFD: file(c.call), runsFD: -1}
			assert.Equal(t, c.asleep, th.asleep(hasRun), c.why)
			th.closeFiles()
		}
	}
}

// A new thread may stop before its parent has told of it. It is no orphan for that.
func TestLookingForSleepKillsNothing(t *testing.T) {
	cat := exec.Command("cat")
	in, err := cat.StdinPipe()
	require.NoError(t, err)
	out, err := cat.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cat.Start())
	defer in.Close()
	s := New(Config{})
	s.early[cat.Process.Pid] = true

	assert.True(t, s.Asleep())
	_, err = in.Write([]byte("x"))
	require.NoError(t, err)
	_, err = out.Read(make([]byte, 1))
	require.NoError(t, err, "it still answers")

	assert.True(t, s.KillOrphans())
	assert.ErrorContains(t, cat.Wait(), "killed")
}
