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
	if it.kind == quote {
		find = func() int { return p.quoted(m, bears) }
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

// quoted finds what the model quotes, which it may do more than once. A result
// of an earlier turn counts only if this turn has none of the same tool.
func (p *player) quoted(m dialect.Match, bears func(*fact) bool) int {
	var tools []string
	earlier := false
	for i := range slices.Backward(p.log) {
		switch f := &p.log[i]; {
		case bears(f) && earlier && slices.Contains(tools, f.Tool):
			p.suspect(everything, hintSkip, "only a result of an earlier turn says that, and a later %s does not", f.Tool)
			return -1
		case bears(f):
			return i
		case f.Type == event.ToolResult && !earlier && m.Type() == event.ToolResult:
			tools = append(tools, f.Tool)
		case f.Type == event.TurnStart:
			earlier = true
		}
	}
	return -1
}

// approach takes one step towards a claim. The choice is whether the open request gets its reply, or time passes first.
func (p *player) approach(m dialect.Match, ahead []item) bool {
	switch t := m.Type(); {
	case slices.Contains([]string{"interrupt", "promote", "eof", "user"}, p.nextOmission()) && p.either(m.Role == dialect.Maybe || steers(m) || comesLate(m)):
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

func (p *player) playQuestion(it *item) bool {
	for p.awaitQuestion() {
		if ask := p.lastAsk(); !ask.claimed && sameCommand(it.text, ask.Command) {
			return p.acknowledge(it, ask)
		}
		if !p.answerUnshown() {
			break
		}
	}
	return false
}

func (p *player) acknowledge(it *item, ask *fact) bool {
	ask.claimed = true
	p.moveTo(event.Ask)
	p.script.expectQuestion(ask.source, p.Events())
	if !strings.HasPrefix(ask.Command, provoke) {
		p.credit(it.line)
	}
	return true
}

func (p *player) playAnswer(it *item, ahead []item) bool {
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

var (
	cutOut     = pattern(`…+|\.{3,}`)
	marginNote = pattern(`( {2,}|\t| [#(] ?\pL| ?[←⬅（]| <-| //).*\s*$`)
)

// sameCommand compares the command in a question with that of a call. Either may be wrapped, cut, or under another home.
func sameCommand(shown, command string) bool {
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
	command = tidy(strings.TrimPrefix(command, provoke))
	return slices.ContainsFunc([]string{tidy(shown), tidy(marginNote().ReplaceAllString(shown, ""))}, func(shown string) bool {
		return shown == command || covers(shown, command) || covers(command, shown)
	})
}
