package sandbox

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The race is too rare to provoke, so the folder stands in for a thread's in /proc.
func TestAThreadThatRunsInStateSIsBusy(t *testing.T) {
	dir := t.TempDir() + "/"
	show := func(switches, call string) {
		status := "Name:\tsh\nState:\tS (sleeping)\nThreads:\t1\nvoluntary_ctxt_switches:\t" + switches + "\nnonvoluntary_ctxt_switches:\t0\n"
		require.NoError(t, os.WriteFile(dir+"status", []byte(status), 0o600))
		require.NoError(t, os.WriteFile(dir+"syscall", []byte(call), 0o600))
	}
	const waiting = "9999 0x0 0x0 0x0 0x0 0x0 0x0 0x0 0x0\n"
	show("7", waiting)
	p := &Proc{pid: -1, exit: &Exit{}, kin: family{threads: []thread{look(dir)}}}
	assert.Equal(t, Idle, p.secondPass())
	show("7", "running\n")
	assert.Equal(t, Busy, p.secondPass())
	show("8", waiting)
	assert.Equal(t, Busy, p.secondPass())
}
