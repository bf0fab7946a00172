package sandbox

import (
	"time"

	"loopsim/internal/loop"
)

// Live runs a sandbox's commands in real time. It implements [Runner].
type Live struct {
	Sandbox *Sandbox
	Loop    *loop.Live
}

// No descriptor tells when an orphan ends, so a quiet command is looked at after
// a pause that grows between these two.
const (
	firstPause = time.Millisecond
	lastPause  = 100 * time.Millisecond
)

// Start implements [Runner].
func (l Live) Start(cmd Command, w Watcher) (Process, error) {
	p, err := l.Sandbox.Spawn(cmd, w)
	if err != nil {
		return nil, err
	}
	go l.watch(p, p.Poller(true))
	return p, nil
}

// watch does nothing but wait. All work on p happens on the loop.
func (l Live) watch(p *Proc, ready Poller) {
	pause, finished := firstPause, false
	look := func() {
		pause = min(2*pause, lastPause)
		if fed, drained := p.Feed(), p.Drain(); fed || drained {
			pause = firstPause
		}
		p.Report()
		ready, finished = p.Poller(true), p.Finished()
	}
	for !finished {
		ready.Wait(pause)
		if !l.Loop.Call(look) {
			return
		}
	}
}
