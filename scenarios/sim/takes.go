package sim

import (
	"syscall"
	"time"

	"loopsim/internal/loop"
	"loopsim/sandbox"
)

// afterSignal is the longest that [Sim.Takes] keeps a command alive once it has been signalled.
const afterSignal = time.Second

// Takes makes the next command last at least d. Further calls are for the commands after it.
// Work takes no virtual time, so this is how a compiler is as slow as it was in a recording.
func (s *Sim) Takes(d time.Duration) { s.slow.lengths = append(s.slow.lengths, d) }

// slowRunner holds back the news of a command's end.
type slowRunner struct {
	sandbox.Runner
	loop    *loop.Loop
	lengths []time.Duration
}

func (r *slowRunner) Start(cmd sandbox.Command, w sandbox.Watcher) (sandbox.Process, error) {
	if len(r.lengths) == 0 || cmd.Detach != "" {
		return r.Runner.Start(cmd, w)
	}
	c := &slowCommand{Watcher: w, loop: r.loop}
	var err error
	if c.Process, err = r.Runner.Start(cmd, c); err != nil {
		return nil, err
	}
	length := r.lengths[0]
	r.lengths = r.lengths[1:]
	c.due, c.hold = loop.Later(r.loop.Now(), length), r.loop.After(length, c.release)
	return c, nil
}

// A slowCommand stands between a process and its watcher. While it holds the exit back, it plays the process.
type slowCommand struct {
	sandbox.Process
	sandbox.Watcher
	loop *loop.Loop
	hold *loop.Timer
	due  time.Duration

	exit            *sandbox.Exit
	gone, signalled bool
}

func (c *slowCommand) Exited(exit sandbox.Exit) {
	if c.hold.Pending() {
		c.exit = &exit
	} else {
		c.Watcher.Exited(exit)
	}
}

func (c *slowCommand) Gone() {
	if c.gone = true; !c.hold.Pending() {
		c.Watcher.Gone()
	}
}

func (c *slowCommand) release() {
	if c.exit != nil {
		c.Watcher.Exited(*c.exit)
	}
	if c.gone {
		c.Watcher.Gone()
	}
}

func (c *slowCommand) Write(input string) error {
	if c.gone {
		return nil
	}
	return c.Process.Write(input)
}

func (c *slowCommand) CloseStdin() {
	if !c.gone {
		c.Process.CloseStdin()
	}
}

func (c *slowCommand) Signal(sig syscall.Signal) {
	if c.hold.Pending() && !c.signalled {
		c.signalled = true
		c.hold.Reset(min(c.due-c.loop.Now(), afterSignal))
		if c.exit != nil {
			*c.exit = sandbox.KilledBy(sig)
		}
	}
	if !c.gone {
		c.Process.Signal(sig)
	}
}
