// Package invariant checks what must hold in every conversation. It reads the event
// log and stands before the runner, and trusts none of the agent's own bookkeeping.
package invariant

import (
	"errors"
	"fmt"
	"time"

	"loopsim/internal/event"
	"loopsim/internal/settings"
)

// ErrBroken is wrapped by every error of this package.
var ErrBroken = errors.New("invariant broken")

// A Checker watches one conversation, and keeps the first thing that went wrong.
type Checker struct {
	now   time.Duration
	calls calls
	jobs  jobs
	gate  consent
	err   error
}

// New returns a checker for a conversation under these settings, in this home directory.
func New(s *settings.Settings, home string) *Checker {
	return &Checker{gate: consent{home: home, fallback: s.Permission}}
}

// Read is an event.Reader.
func (c *Checker) Read(e *event.Event) {
	if e.At < c.now {
		c.note(fmt.Errorf("time went back from %v to %v", c.now, e.At))
	}
	c.now = e.At
	c.note(c.calls.read(e))
	c.note(c.jobs.read(e))
	c.gate.read(e)
}

// Err is the first invariant that broke, or nil.
func (c *Checker) Err() error { return c.err }

// Finish is Err, after the checks that only hold once the agent has shut down.
func (c *Checker) Finish() error {
	c.note(c.calls.finish())
	c.note(c.jobs.finish())
	return c.err
}

func (c *Checker) note(err error) {
	if err != nil && c.err == nil {
		c.err = fmt.Errorf("%w at %v: %w", ErrBroken, c.now, err)
	}
}
