package verify

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopsim/internal/event"
	"loopsim/internal/text"
	"loopsim/internal/transcript"
	"loopsim/scenarios/dialect"
	"loopsim/scenarios/foreign"
)

// fail notes that an item did not hold, what happened from the cursor on instead, and what could still excuse it.
func (p *player) fail(it *item, cursor, end int) {
	f := &failure{item: p.at, instead: p.instead(it, cursor), loose: p.unaccounted() > 0, ownLoose: p.unaccounted() > p.jobsBefore}
	p.failure, p.At, p.Text = f, it.line, it.source
	if p.guide != nil { // which need not print its jobs
		f.loose, f.ownLoose = true, p.guide.failure == nil || p.guide.failure.ownLoose
	}
	if it.kind == claim || it.kind == quote {
		f.result, f.tool = it.match.Type() == event.ToolResult, it.match.Event().Tool
		f.loose = f.loose && (it.match.Type() != event.JobStart || p.Settings.JobsMax <= len(p.jobs)) // how a job starts does not depend on its work
		f.final = p.wentOtherwise(it.match.Event())
		p.script.expectMore(it.match, p.Events())
	}

	switch ahead := p.items[p.at+1 : end]; {
	case p.err != nil:
		f.instead = p.err.Error()
		if f.final = !errors.Is(p.err, errEndless); p.guide == nil || errors.Is(p.err, foreign.ErrPatience) {
			p.suspect(everything, hintSkip, "it could not be played: %s", p.err)
		}
	case it.kind == question || it.kind == answer:
		p.script.expectAnother(event.Ask, p.Events())
		p.failQuestion(it, ahead)
	case p.asking && nextOf(ahead, answer, reply, prompt, question) != nextOf(ahead, answer) || p.asking && (it.kind != claim || nextOf(ahead, answer) == nil):
		p.suspect(everything, hintAnswer, "the agent asks about `%s`, and the transcript shows no answer", text.Abridge(p.lastAsk().Command, 200))
	case it.kind != claim && it.kind != quote:
		p.script.expectAnother(event.ModelRequest, p.Events())
		if p.guide == nil || p.guide.failure != nil { // a round is no claim: the line that set it off may be missing
			p.suspect(everything, hintInput, "nothing that the transcript shows sets off this round")
		}
	case it.match.Role == dialect.Maybe && (p.guide == nil || p.guide.failure != nil):
		p.suspect(everything, hintFor(it.match), "the transcript does not show its cause")
	default:
		p.failClaim(it, ahead)
	}
}

func hintFor(m dialect.Match) string {
	switch e := m.Event(); {
	case e.Reason == event.Interrupted || e.Status == event.Cancelled:
		return hint("interrupt")
	case e.Type == event.JobPromote:
		return hint("promote")
	case e.Type == event.ModelError || e.Reason == event.Failed:
		return hint("model fail STATUS")
	}
	return hintInput
}

// failQuestion contradicts a question only if the call that it has to be about is shown whole.
func (p *player) failQuestion(it *item, ahead []item) {
	shown, round := -1, 0
	for i, before := range slices.Backward(p.items[:p.at]) {
		if before.kind == reply {
			shown, round = i, before.round
		}
		if before.kind == reply || before.kind == typed && !p.asking || before.kind == claim && opensTurn(before.match) {
			break
		}
	}
	next := nextRound(ahead)
	switch {
	case slices.ContainsFunc(p.doubts, func(d doubt) bool { return d.item >= shown && d.scope == anyCause && !d.gap }) || p.open == nil && !p.asking:
		// Those doubts decide, since the call itself may be hidden or changed.
	case p.asking && len(p.calls) > 1 && p.shownCall(it.text):
		p.suspect(everything, hintAnswer, "the agent first asks about `%s`, and the transcript shows no answer", text.Abridge(p.lastAsk().Command, 200))
	case next > round+1, !p.asking && next != round+1 && (shown < 0 || it.kind == question && !p.shownCall(it.text)):
		p.suspect(everything, hintCall, "the call that it is about is not shown")
	case p.guide == nil && !p.dialect.Native && !p.asking && it.kind == answer && !p.lastAsk().claimed:
		p.suspect(everything, hintSkip, "our agent does not ask about this call, but the chapter's program may")
	default:
		p.failure.question, p.failure.final = true, p.plan.flips == nil && !p.mayBeAnotherTurn()
	}
}

func (p *player) failClaim(it *item, ahead []item) {
	e := it.match.Event()
	number, _ := strconv.Atoi(strings.TrimPrefix(e.ID, "bg_"))
	round := 0
	if last := nextOf(reversed(p.items[:p.at]), reply, typed); last != nil && last.kind == reply {
		round = last.round
	}
	switch {
	case e.Type == event.JobExit && (e.Signal != "" || nextOf(ahead, key) != nil) && nothingFollows(ahead) &&
		!slices.ContainsFunc(p.calls, func(c call) bool { return c.Tool == "kill_shell" && strings.Contains(c.Args, e.ID) }):
		p.suspect(anyCause, hint("user /exit"), "the user may have quit")
	case !opensTurn(it.match) && it.kind == claim && nextRound(ahead) > round+1:
		p.suspect(anyCause, hintCall, "its cause could lie in round %d, which is left out", round+1)
	case nextOf(p.items[:p.at], reply) == nil && len(p.jobs) == 0:
		p.suspect(anyCause, hintCall, "no call is shown before it, so its cause could lie in one that is left out")
	case (e.Type == event.JobStart || e.Type == event.JobQueue) && len(p.jobs) > 0 && number > 1 && !p.claimedJob() &&
		(number > len(p.jobs) || e.Type == event.JobStart):
		p.suspect(everything, hintCall, "jobs before %s must have started before the block", e.ID)
	case (e.Type == event.JobStart || e.Type == event.JobQueue || e.Type == event.ToolResult) && it.kind == claim && nextRound(ahead) == 0 && p.usedUp(e):
		p.suspect(anyCause, hintCall, "its cause could lie in a last round that is left out")
	}
}

// wentOtherwise reports whether an async job has started in another mode than is claimed, or has
// ended by itself with another code. With no input and no signal, timing has no say in either.
func (p *player) wentOtherwise(claimed event.Event) bool {
	mode := event.Mode("")
	return slices.ContainsFunc(p.log, func(f fact) bool {
		if f.ID == claimed.ID && f.Type == event.JobStart {
			mode = f.Mode
		}
		return f.ID == claimed.ID && f.Type == claimed.Type && (claimed.Mode != "" && f.Mode != claimed.Mode ||
			f.Type == event.JobExit && mode == event.Async && f.Code != claimed.Code && f.Signal+claimed.Signal == "" && !p.kills())
	})
}

// kills reports whether any line could have sent a job a signal.
func (p *player) kills() bool {
	return slices.ContainsFunc(p.items, func(it item) bool {
		return it.kind == key || slices.ContainsFunc(it.calls, func(c call) bool { return strings.Contains(c.Tool+c.Args, "kill") })
	})
}

// nothingFollows reports whether no turn comes among the items ahead.
func nothingFollows(ahead []item) bool {
	return !slices.ContainsFunc(ahead, func(it item) bool {
		return it.kind == reply || it.kind == typed || it.kind == claim && opensTurn(it.match)
	})
}

// claimedJob reports whether a line has named a job, which shows where the ids stand.
func (p *player) claimedJob() bool {
	return slices.ContainsFunc(p.log, func(f fact) bool { return f.claimed && f.ID != "" })
}

// usedUp reports whether the last reply that is shown has no call left that a line of this kind could be about.
func (p *player) usedUp(e event.Event) bool {
	tool, lines := e.Tool, 0
	if e.Type != event.ToolResult {
		tool = "bash"
	}
	for _, before := range slices.Backward(p.items[:p.at]) {
		if before.kind == reply {
			break
		}
		if before.kind == claim && before.match.Type() == e.Type {
			lines++
		}
	}
	return len(slices.DeleteFunc(slices.Clone(p.calls), func(c call) bool { return tool != "" && c.Tool != tool })) <= lines
}

func reversed(items []item) []item {
	items = slices.Clone(items)
	slices.Reverse(items)
	return items
}

// instead says what the agent does at the place of an item.
func (p *player) instead(it *item, cursor int) string {
	const most = 4
	var lines []string
	var t transcript.Transcriber
	for cursor > 0 && cursor < len(p.log) && p.log[cursor].Type == event.Notice { // it belongs to the opening of a turn that a line has claimed
		cursor++
	}
	for i := range p.log {
		f := &p.log[i]
		line := strings.TrimSpace(t.Lines(&f.Event))
		switch {
		case it.kind == quote && f.Type == it.match.Type() && f.Tool != fillerTool:
			lines = []string{text.Abridge(f.Text, 400)}
		case it.kind == quote || i < cursor || f.claimed || f.Tool == fillerTool || line == "" || len(lines) == most:
		case p.guide != nil:
			if m, ok := p.dialect.Read(line); f.Type == event.Info && (!ok && line != finalWords || ok && m.Role != dialect.Call) && !strings.Contains(line, fillerTool) {
				lines = append(lines, line)
			}
		case f.Type != event.ModelReply && f.Type != event.ToolCall && f.Type != event.Input:
			lines = append(lines, line)
		}
	}
	switch {
	case len(lines) == 0 && (it.kind == question || it.kind == answer):
		return "the agent asks no question here"
	case len(lines) == 0:
		return "nothing makes that happen. " + p.Waiting()
	case it.kind == quote:
		return fmt.Sprintf("the model is never sent that. The last %s is:\n%s", it.match.Type(), text.Indent(lines[0], "    "))
	}
	return "this happens instead:\n" + text.Indent(strings.Join(lines, "\n"), "    ")
}
