package bg

import "time"

// A PollGuard stops a model that keeps reading a job which has nothing to say.
// It counts within a window, so that a look every few minutes is never blocked.
// The zero value has seen no read.
type PollGuard struct {
	opened time.Duration // the first fruitless read of the window
	count  int
}

// Read notes a read at time now, and reports whether to block it. A limit of 0 never does.
func (g *PollGuard) Read(now time.Duration, fruitless bool, window time.Duration, limit int) (blocked bool) {
	if !fruitless {
		g.count = 0
		return false
	}
	if g.count == 0 || now-g.opened > window {
		g.opened, g.count = now, 0
	}
	g.count++
	return limit > 0 && g.count >= limit
}
