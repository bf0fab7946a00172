package sim

import (
	"time"

	"loopsim/agent"
	"loopsim/fakemodel"
	"loopsim/internal/loop"
)

// model is the fake as an agent.Model. It leaves a request open until time moves,
// so a script may queue a reply after the input that it answers.
type model struct {
	loop    *loop.Loop
	link    *fakemodel.Link
	latency time.Duration
	open    []*request
}

type request struct {
	*agent.Request
	done      func(agent.Reply, error)
	reply     *loop.Timer
	cancelled bool
}

func (m *model) Ask(req *agent.Request, done func(agent.Reply, error)) func() {
	r := &request{Request: req, done: done}
	m.open = append(m.open, r)
	return func() {
		r.cancelled = true
		r.reply.Stop()
	}
}

func (m *model) answer() error {
	for _, r := range m.open {
		if r.cancelled {
			continue
		}
		outcome, err := m.link.Exchange(r.Request)
		if err != nil {
			return err
		}
		latency := m.latency
		if outcome.Timed {
			latency = outcome.Latency
		}
		r.reply = m.loop.After(latency, func() { r.done(outcome.Reply, outcome.Err) })
	}
	m.open = m.open[:0]
	return nil
}
