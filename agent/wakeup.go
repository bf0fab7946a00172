package agent

import (
	"fmt"
	"slices"
	"time"

	"loopsim/bg"
	"loopsim/internal/loop"
)

// SoonestWakeup keeps a wake-up from being a busy loop.
const SoonestWakeup = 5 * time.Second

// Wakeups is the agent's one alarm clock.
//
// A model can set it anew each time it rings, for ever. So wake-ups form a chain,
// which lasts until the agent comes to rest with none set, and no longer than wakeup.lifetime.
type Wakeups struct {
	agent   *Agent
	timer   *loop.Timer
	chained bool
	expires time.Duration
}

// Schedule sets the wake-up, in place of any other.
func (w *Wakeups) Schedule(delay time.Duration, prompt string, repeat bool) error {
	a := w.agent
	now, lifetime := a.Loop.Now(), a.Settings.WakeupLifetime
	expires := w.expires
	if !w.chained {
		expires = loop.Later(now, lifetime)
	}
	switch left := max(expires-now, 0); {
	case delay < SoonestWakeup:
		return fmt.Errorf("delay_seconds must be at least %v", SoonestWakeup.Seconds())
	case delay > left:
		return fmt.Errorf("a chain of wake-ups ends %v after it was first scheduled, and this one has %v left. "+
			"Choose a delay within that, or tell the user where things stand", lifetime, left.Round(time.Second))
	}
	w.Cancel()
	w.chained, w.expires = true, expires
	w.timer = a.Loop.After(delay, func() {
		body := prompt
		if repeat && delay <= w.expires-a.Loop.Now() {
			w.timer.Reset(delay)
		} else if repeat {
			body += "\n\nThis is the last one: the chain of wake-ups has reached its lifetime."
		}
		w.ring(bg.Remind("Wake-up", body))
	})
	return nil
}

// ring never lets ticks pile up during a long turn: a new one takes the place of one that waits.
func (w *Wakeups) ring(text string) {
	a := w.agent
	if i := slices.IndexFunc(a.inbox, isWakeup); i >= 0 {
		a.inbox[i].text = text
		return
	}
	a.receive(item{kind: wakeupItem, text: text})
}

// Cancel stops the wake-up, even one that has rung but not been delivered, and reports whether there was one.
func (w *Wakeups) Cancel() bool {
	a := w.agent
	was := w.armed() || slices.ContainsFunc(a.inbox, isWakeup)
	w.timer.Stop()
	a.inbox = slices.DeleteFunc(a.inbox, isWakeup)
	if was {
		a.wake() // to come to rest
	}
	return was
}

func (w *Wakeups) armed() bool { return w.timer.Pending() }

func (w *Wakeups) rest() { w.chained = w.armed() }

func isWakeup(it item) bool { return it.kind == wakeupItem }
