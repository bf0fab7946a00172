package verify

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loopsim/internal/event"
	"loopsim/internal/text"
	"loopsim/scenarios/dialect"
)

// playClaim takes the conversation on until a status line or a quotation holds.
func (p *player) playClaim(it *item, ahead []item) bool {
	m, bears := it.match, p.bears(it.match)
	find := func() int { return p.take(bears) }
	if it.kind == quote { // the model may quote anything that it has seen, and more than once
		find = func() int { return slices.IndexFunc(p.log, func(f fact) bool { return bears(&f) }) }
	}
	found := find()
	for ; found < 0; found = find() {
		if !p.approach(m, ahead) && !p.playOmission() {
			return false
		}
	}
	p.script.expect(m, p.log[found].source, p.Events())
	if t := m.Type(); t == event.Notice && it.kind == claim || t == dialect.MidturnJob || comesLate(m) && t != dialect.LateLine {
		p.accounted = min(p.accounted+1, len(p.jobs))
	}
	// Another program could print that a turn opens, and tell the model nothing.
	for p.guide != nil && it.kind == claim && opensTurn(m) && p.open == nil {
		if !p.pass() {
			return false
		}
	}
	p.credit(it.line)
	return true
}

// approach takes one step towards a claim. The choice is whether the open request gets its reply, or time passes first.
func (p *player) approach(m dialect.Match, ahead []item) bool {
	switch t := m.Type(); {
	case m.Role == dialect.Maybe && slices.Contains([]string{"interrupt", "promote", "user"}, p.nextOmission()):
		return p.playOmission()
	case p.asking && nextOf(ahead, answer, reply, prompt) != nextOf(ahead, answer) || p.asking && nextOf(ahead, answer) == nil:
		return p.answerUnshown() || p.pass()
	case p.open == nil:
		return p.pass()
	case t == dialect.MidturnJob || t == dialect.MidturnWakeup, (comesLate(m) || steers(m)) && p.awaitsNews():
		return p.pass()
	case steers(m) && nextRound(ahead) > p.open.round:
		return p.fill()
	case t == event.JobExit || t == event.JobStall || t == event.JobStart:
		if p.holding == p.open || p.either(!turnEndsFirst(p.items[p.at], ahead)) {
			p.holding = p.open
			return p.pass()
		}
	}
	return p.finish()
}

// turnEndsFirst guesses whether a job's end came when the agent was idle.
func turnEndsFirst(it item, ahead []item) bool {
	for _, next := range ahead {
		switch {
		case next.kind == reply, next.kind == claim && (comesLate(next.match) || steers(next.match)):
			return next.kind == reply && it.afterProse
		case next.kind == typed, next.kind == claim && opensTurn(next.match):
			return it.afterProse || next.kind == claim
		}
	}
	return it.afterProse
}

func (p *player) lastAsk() *fact {
	for i := range slices.Backward(p.log) {
		if p.log[i].Type == event.Ask {
			return &p.log[i]
		}
	}
	return &fact{}
}

// awaitQuestion lets the calls that are under way run, and reports whether one is asked about.
func (p *player) awaitQuestion() bool {
	for !p.asking {
		switch {
		case p.open != nil && p.nextOmission() == "model":
			p.playOmission()
		case p.open != nil || !p.inTurn || !p.pass():
			return false
		}
	}
	return true
}

func (p *player) playQuestion(it *item, ahead []item) bool {
	for p.awaitQuestion() {
		if ask := p.lastAsk(); !ask.claimed && sameCommand(it.text, ask.Command) {
			return p.acknowledge(it, ask)
		}
		if !p.answerUnshown() {
			break
		}
	}
	// Our gate lets through some commands that another program asks about. The line cannot be checked, but the rest can.
	yes := nextOf(ahead, answer)
	p.waived = p.guide == nil && !p.dialect.Native && p.shownCall(it.text) && !p.dialect.Allows(strings.TrimSpace(it.text)) &&
		!slices.ContainsFunc(p.log, func(f fact) bool { return f.Type == event.Ask && sameCommand(it.text, f.Command) }) &&
		(yes == nil || strings.HasPrefix(strings.ToLower(yes.text), "y"))
	return p.waived
}

func (p *player) acknowledge(it *item, ask *fact) bool {
	ask.claimed = true
	p.moveTo(event.Ask)
	p.script.expectQuestion(ask.source, p.Events())
	p.credit(it.line)
	return true
}

func (p *player) playAnswer(it *item, ahead []item) bool {
	if p.waived {
		p.waived = false
		return true
	}
	if !p.awaitQuestion() {
		return false
	}
	if ask := p.lastAsk(); !ask.claimed {
		p.acknowledge(it, ask)
	}
	if it.text != "" {
		return p.input("user", it.text)
	}
	if next := nextOf(ahead, typed, key, reply, claim, quote); next == nil || next.kind == key || next.kind == typed && !next.afterProse {
		return true // the question is still open
	}
	if p.nextOmission() == "answer" {
		return p.playOmission()
	}
	p.suspect(anyCause, hintAnswer, "line %d does not show the answer", it.line)
	return p.input("user", "n")
}

// shownCall reports whether the last reply that is shown runs this command.
func (p *player) shownCall(command string) bool {
	return slices.ContainsFunc(p.calls, func(c call) bool {
		return c.Tool == "bash" && sameCommand(command, gjson.Get(c.Args, "command").Str)
	})
}

var cutOut = pattern(`…+|\.{3,}`)

// sameCommand compares two commands, either of which may be wrapped, cut, or under another home.
func sameCommand(a, b string) bool {
	tidy := func(s string) string {
		s = strings.ReplaceAll(someHome().ReplaceAllString(text.Visible(s), "${1}$$HOME"), `\n`, "")
		return strings.Join(strings.Fields(strings.Trim(s, " `")), "")
	}
	covers := func(cut, whole string) bool {
		pieces := cutOut().Split(cut, -1)
		for i := range pieces {
			pieces[i] = regexp.QuoteMeta(pieces[i])
		}
		matches, _ := regexp.MatchString("^"+strings.Join(pieces, ".*")+"$", whole) // one that is too large does not match
		return matches
	}
	a, b = tidy(a), tidy(b)
	return a == b || covers(a, b) || covers(b, a)
}
