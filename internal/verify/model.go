package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loopsim/agent"
	"loopsim/agent/event"
	"loopsim/fakemodel"
	"loopsim/internal/script"
	"loopsim/internal/text"
)

const (
	// fillerTool is one that no agent has, so a call of it does nothing and raises no question.
	fillerTool = "do_nothing"
	// finalWords are the reply that is supplied to end a turn.
	finalWords = "That is all for now."
	// mostEndings ends the wait for a line while turns follow each other for ever.
	mostEndings = 6
)

var (
	tokenCount = text.LazyRegexp(`(\d{1,7})(?:/\d+)? tokens`)
	cutShort   = text.LazyRegexp(`reason\W+(length|max_tokens)|by the length limit`)
	someHome   = text.LazyRegexp(`(^|[^\w./-])(?:/Users/[\w.…-]+|/home/[\w.…-]+|/root\b)`)
)

// A model plays the model's part of a transcript. Each method that returns a bool reports whether the play can go on.
type model struct{ *attempt }

// answer gives the open request the next reply that is shown, or one that has been left out before it.
func (m model) answer() bool {
	cues, round := m.cues, m.stage.round
	next := cues.nextReply(cues.at)
	if next < 0 && cues.steps == 1 && cues.present().match.HasClaim() && m.chooser.either(cues.item(cues.at+1).is(key)) {
		return m.stage.wait(longestDelay) || m.finish() // the line and the input come while the model thinks
	}
	if next < 0 || slices.ContainsFunc(cues.items[cues.at:next], item.opensTurn) {
		return m.finish()
	}
	said, first := "", next
	if cues.items[next].is(prose) {
		said = cues.items[next].text
		for first++; cues.item(first).is(quote, cut); {
			first++
		}
	}
	// Prose goes with the calls that follow it at once, unless they are of a new turn.
	shown := cues.item(first)
	isPast := shown.round != 0 && shown.round < round
	calls := first == next || shown.is(call) && !isPast && m.chooser.either(true)
	switch omitted := cues.omission() == script.Model; {
	case omitted && calls && shown.round != round,
		omitted && !calls && m.chooser.either(slices.Contains(cues.omitted[0].Args, "call")):
		return m.sayOmitted()
	case next > cues.at && m.stage.called && cues.steps < firstSteps && m.chooser.either(false):
		return m.finish() // the lines before it open another turn
	case !calls:
		cues.spoken = next + 1
		return m.say(agent.Reply{Text: said})
	case shown.round > round:
		return m.fill(shown)
	case isPast:
		return m.finish()
	}
	return m.say(agent.Reply{Text: said, Calls: m.calls(first)})
}

// calls are those of one reply: the calls from an item on that have the same round.
func (m model) calls(first int) (all []agent.ToolCall) {
	sure, likely := true, true
	for i, it := range m.cues.items[first:] {
		switch {
		case it.is(prose), it.opensTurn(), it.match.Claims(event.TurnEnd), it.is(call) && it.round != m.cues.items[first].round:
			return all
		case !it.is(call):
			sure = sure && (it.is(answer) || it.match.Role != "")
			likely = likely && !it.is(typed, cut)
		case sure || m.chooser.either(likely):
			m.cues.spoken, sure, likely = first+i+1, true, true
			m.vet(it)
			it.call.Args = m.arguments(it.call)
			all, m.called = append(all, it.call), append(m.called, it)
		default:
			return all
		}
	}
	return all
}

// arguments are those of a call as it goes out. On a pipe Ctrl+C and Ctrl+D are plain bytes. Our agent
// gives them a meaning there, so it must not see them while it stands in for another program.
func (m model) arguments(c agent.ToolCall) string {
	args := m.stage.atHome(c.Args)
	if m.checker.standsIn() && !m.stage.Settings.JobsTerminal && c.Tool == "terminal_input" {
		return strings.NewReplacer(`\u0003`, "^C", `\u0004`, "^D").Replace(args)
	}
	return args
}

// atHome puts the run's home in place of the author's.
func (s *stage) atHome(words string) string {
	return someHome().ReplaceAllString(words, "${1}"+s.folders.Home)
}

// vet notes why a call may not do here what it did for the author.
func (m model) vet(it item) {
	command := gjson.Get(it.call.Args, "command").Str
	why, hint := inexact(command, m.stage.folders.ReadFile)
	switch tool := it.call.Tool; {
	case it.abridged || strings.Contains(command, "…") || strings.Contains(command, "/.../"):
		m.doubt(strong, "skip", "the arguments at line %d are abridged, or are not JSON, which needs straight double quotes", it.line)
	case m.checker.standsIn() && (!m.checker.dialect.Knows(tool) || !m.stage.Agent.Tools.Has(tool)):
		m.doubt(strong, "skip", "its cause could lie in the call of %s at line %d, which cannot be played", tool, it.line)
	case why != "":
		why = fmt.Sprintf("the command at line %d %s", it.line, why)
		m.doubts = append(m.doubts, doubt{why: why, hint: hint, command: it.line})
	}
}

// say sends a reply. The program's lines around it may tell its size, and that it was cut short.
func (m model) say(reply agent.Reply) bool {
	for i := m.cues.at; i < m.cues.spoken || m.cues.item(i).isAside(); i++ {
		it := m.cues.items[i]
		count := tokenCount().FindStringSubmatch(it.text)
		if it.is(printed) && count != nil && reply.Usage.Input == 0 && !m.checker.ours {
			reply.Usage.Input, _ = strconv.Atoi(count[1]) // seven digits at most
		}
		if it.is(printed) && cutShort().MatchString(it.text) && m.chooser.either(true) {
			reply.Stop = event.StopLength
		}
	}
	return m.send(fakemodel.Answer{Reply: reply})
}

func (m model) send(answer fakemodel.Answer) bool {
	since := m.stage.Now()
	m.chooser.delay(m.stage)
	if took := m.stage.Now() - since; took > usualDelay {
		m.remark("it holds if one reply takes %v", took.Round(time.Second))
	}
	return m.stage.round == 0 || m.stage.send(answer)
}

// sayOmitted sends the annotation's next line, which is the model's.
func (m model) sayOmitted() bool {
	var replies fakemodel.Script
	m.stage.stop(replies.Add("", m.stage.parse(m.cues.omitted[0]).Words))
	m.cues.omitted = m.cues.omitted[1:]
	answer, err := replies.Respond(&agent.Request{Agent: event.Main})
	m.stage.stop(err)
	return m.stage.err == nil && m.send(answer)
}

// finish ends the turn with a reply that the transcript leaves out.
func (m model) finish() bool {
	if m.cues.omission() == script.Model {
		return m.sayOmitted()
	}
	m.cues.endings++
	return m.cues.endings <= mostEndings && m.say(agent.Reply{Text: finalWords})
}

// fill takes the turn through a round that the transcript leaves out.
func (m model) fill(next item) bool {
	m.doubt(strong, hintCall, "its cause could lie in round %d, which is left out before line %d", m.stage.round, next.line)
	m.remark("the rounds that are left out before line %d were filled with calls that do nothing", next.line)
	// The arguments differ, or the agent would take the model to be stuck.
	filler := agent.ToolCall{Tool: fillerTool, Args: fmt.Sprintf(`{"round": %d}`, m.stage.round)}
	return m.stage.send(fakemodel.Answer{Reply: agent.Reply{Calls: []agent.ToolCall{filler}}})
}
