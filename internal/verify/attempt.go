package verify

import (
	"fmt"
	"slices"
	"time"

	"loopsim/internal/script"
)

// A plan is one way to play a block: its items, after those that lead up to it.
type plan struct {
	items   []item
	choices map[point]int // those that are not the first
}

// An attempt is one play of a plan, and what came of it.
type attempt struct {
	stage   *stage
	cues    *cues
	checker *checker
	chooser *chooser
	doubts  []doubt

	// Of the present block, which in the end is the one that is judged.
	block   *block
	own     []item
	called  []item // the calls that have gone out, as they did
	remarks []string
	unasked int      // the line before which a question is left out, or 0
	failure *failure // nil if every line held

	// Once it is over.
	errors   int // how many of the calls got one
	ended    int // the first entry after the block
	scenario scenario
}

// play takes the program through a plan.
func (j *judge) play(pl plan, twin bool) *attempt {
	s := &stage{prompts: j.vocabulary.prompts, ctx: j.ctx, files: j.block.shell.files, twin: twin}
	a := &attempt{
		stage:   s,
		cues:    &cues{items: pl.items},
		checker: &checker{output: &s.output, vocabulary: j.vocabulary, ours: j.Program == nil},
		chooser: &chooser{choices: pl.choices},
		own:     j.own,
	}
	if j.err == nil {
		j.err = s.use((&user{attempt: a, model: model{a}, judge: j}).playAll)
	}
	return a
}

// begin forgets what is only of the block before.
func (a *attempt) begin(b *block) {
	a.block, a.called, a.remarks, a.unasked = b, nil, nil, 0
	a.doubts = slices.DeleteFunc(a.doubts, func(d doubt) bool { return d.command == 0 })
	a.checker.dialect, a.checker.began, a.checker.checked = b.dialect, len(a.stage.entries), nil
	a.cues.omitted, a.stage.firstEvent = b.notes.omitted, a.stage.seen
}

// conclude notes what the play as a whole leaves in doubt, and how to play it again.
// Then the program prints what is still to come, so that no such line can pass for prose.
func (a *attempt) conclude() {
	s := a.stage
	s.endLine(false)
	a.doubtCalls()
	a.doubtRun()
	s.dropRequest(s.Now())
	a.scenario, a.ended, s.standing = s.scenario, len(s.entries), true
	for range 20 {
		if a.failure != nil || a.checker.standsIn() || !s.called && !s.inTurn || !s.wait(longestDelay) {
			return
		}
	}
}

func (a *attempt) remark(format string, args ...any) {
	if remark := fmt.Sprintf(format, args...); !slices.Contains(a.remarks, remark) {
		a.remarks = append(a.remarks, remark)
	}
}

// longestDelay is how long a reply or a typed line may be held back. More than usualDelay is remarked on.
const longestDelay, usualDelay = 10 * time.Minute, 2 * time.Minute

// A point is a place at which a play can go on in several ways, since a transcript shows neither latencies nor who speaks.
// It is the nth of those at a line.
type point struct{ line, n, ways int }

// everyDelay stands for all the points at which a reply or a typed line may be held back.
var everyDelay point

// A chooser makes the choices of one play.
type chooser struct {
	choices map[point]int
	last    point
	passed  []point
	timely  bool // something has happened during a delay
}

// choose is one of so many ways to go on.
func (c *chooser) choose(ways int) int {
	c.last = point{c.last.line, c.last.n + 1, ways}
	c.passed = append(c.passed, c.last)
	return c.choices[c.last]
}

// either is the likelier of two readings, unless the other is chosen.
func (c *chooser) either(likelier bool) bool { return likelier == (c.choose(2) == 0) }

// The delays of a reply or a typed line, after none at all.
const (
	untilNews = iota + 1
	untilMoreNews
	pastTheWindow
	delays
)

// delay holds back a reply or a typed line as is chosen.
func (c *chooser) delay(s *stage) {
	if !s.called {
		return // nothing can be under way
	}
	choice := max(c.choose(delays), c.choices[everyDelay])
	if choice == pastTheWindow {
		s.do(script.Step{Verb: script.Advance, Duration: s.Settings.PollWindow + time.Second})
		return
	}
	for range choice {
		c.timely = s.wait(longestDelay) || c.timely
	}
}
