package verify

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"loopsim/agent/event"
	"loopsim/internal/dialect"
	"loopsim/internal/gate"
	"loopsim/internal/script"
)

const (
	// openingWords are typed where a transcript leaves a line out.
	openingWords = "Go on."
	// mostSteps ends the wait for a line while a job ticks for ever.
	mostSteps = 2000
	// firstSteps of the wait for a line are those at which the search tries other readings.
	firstSteps = 4
)

// A user plays the user's part of a transcript, and lets the model speak when it is asked.
// Each method that returns a bool reports whether the play can go on.
type user struct {
	*attempt
	model  model
	judge  *judge
	launch *launch // of the present run
	opens  bool    // the block has yet to set off a turn
	quit   bool    // the input has been ended
}

// playAll stops at the first item that does not hold. Its error says that the program could not be started.
func (u *user) playAll() error {
	for cues := u.cues; cues.at < len(cues.items); cues.at++ {
		it := cues.present()
		u.chooser.last, cues.steps, cues.endings = point{line: it.line}, 0, 0
		if it.is(start) && (!it.unsure || u.chooser.either(u.stage.exit != nil)) {
			if err := u.start(cmp.Or(it.launch, u.launch)); err != nil {
				return err
			}
		}
		if !u.play(it) || u.stage.err != nil {
			u.fail(it)
			break
		}
		for !it.is(edge) && cues.omission() == script.Takes {
			u.playOmission()
		}
	}
	if u.failure == nil {
		u.playOmissions()
		if checks := u.block.notes.checks; len(checks) > 0 {
			u.endTurn()
			u.assert(checks)
		}
	}
	if s := u.stage; s.neverAsked() && s.exit.Code != 0 && u.judge.block.sure && len(u.launch.args)+len(u.launch.env)+s.replies == 0 {
		return errors.New("the program ends before its first request. " + s.Waiting())
	}
	u.conclude()
	return nil
}

// start gives the program the settings of each block that its run goes through.
func (u *user) start(command *launch) error {
	set := u.block.notes.set
	for i := u.cues.at + 1; i < len(u.cues.items) && !u.cues.items[i].is(start); i++ {
		if it := u.cues.items[i]; it.is(edge) && !u.cues.item(i+1).is(start) {
			set = slices.Concat(set, it.block.notes.set)
		}
	}
	u.launch, u.opens, u.quit = command, true, false
	err := u.judge.start(u.stage, command, u.block.dialect, set)
	if err == nil && command.prompt != "" {
		u.supplyPrompt()
	}
	return err
}

// play does what an item shows, or takes the conversation to where it holds.
func (u *user) play(it item) bool {
	switch it.kind {
	case typed:
		return u.typeLine(it)
	case answer:
		return u.answer(it)
	case key:
		keys := map[string]script.Step{"^B": {Verb: script.Promote}, "^C": {Verb: script.Interrupt}, "^D": u.quitting()}
		return u.input(it, keys[it.text])
	case idle:
		return u.endTurn()
	case call, prose:
		return u.until(func() bool { return u.cues.at < u.cues.spoken && (it.unshown || u.checker.find(it)) })
	case printed:
		return u.until(func() bool { return u.checker.find(it) })
	case quote:
		return u.checker.find(it)
	case cut:
		if u.cues.omission() == "" {
			u.doubt(strong, hintCall, "its cause could lie in the cut at line %d", it.line)
		}
		u.playOmissions()
	case edge:
		u.playOmissions()
		u.begin(it.block)
		u.opens = true
	}
	return true
}

func (u *user) typeLine(it item) bool {
	if it.unsure && !u.chooser.either(!u.judge.needsPrompt) { // the model's own block quote
		return true
	}
	for u.opens && u.cues.omission() == script.User && u.chooser.either(false) {
		u.playOmission()
	}
	// A line is typed within a turn if the turn's next round follows, or the program's word on it,
	// or if no reply has come since the last.
	reply, next := u.cues.nextReply(u.cues.at+1), u.cues.item(u.cues.at+1)
	within := u.stage.asking || reply < 0 || u.cues.items[reply].round > 1 || u.cues.item(u.cues.at-1).is(typed) ||
		next.is(printed) && next.match.Role != dialect.Rounds
	if u.stage.inTurn && !u.chooser.either(within) && !u.endTurn() {
		return false
	}
	u.opens = false
	return u.input(it, script.Step{Verb: script.User, Text: u.stage.atHome(unwrap(it.text))})
}

func (u *user) answer(it item) bool {
	words, next := it.text, u.cues.item(u.cues.at+1)
	switch omission := u.cues.omission(); {
	case !u.stage.asking && u.checker.translates(u.cues.item(u.cues.at-1)):
		if yes, _ := gate.Yes(words); !yes {
			u.doubt(strong, "skip", "our agent does not ask the question at line %d", it.line)
		}
		return true
	case words != "":
	case omission == script.User, omission == script.Interrupt:
		return u.playOmission()
	case next.is(edge, key, typed), next.match.Claims(event.TurnEnd):
		return true // it is not answered
	default:
		u.doubt(slight, "user y", "the question at line %d shows no answer", it.line)
		words = []string{"y", "n"}[u.chooser.choose(2)]
	}
	return u.input(it, script.Step{Verb: script.User, Text: words})
}

// input types a line or presses a key.
func (u *user) input(it item, step script.Step) bool {
	if it.unshown {
		u.remark("before line %d the user was taken to type %q, which the transcript does not show", it.line, it.text)
	}
	u.chooser.delay(u.stage)
	u.checker.markInput(it)
	return u.stage.do(step)
}

// endTurn takes the running turn to its end.
func (u *user) endTurn() bool {
	isAsked := func() bool { return u.stage.round != 0 && u.cues.omission() != script.Model }
	return u.until(func() bool { return !u.stage.inTurn || isAsked() }) && (!u.stage.inTurn || u.model.finish())
}

// until takes the conversation on until a condition holds.
func (u *user) until(holds func() bool) bool {
	for !holds() {
		if u.cues.steps++; u.cues.steps > mostSteps {
			u.stage.stop(errors.New("the conversation goes on and on without reaching it"))
		}
		if u.stage.err != nil || !u.proceed() {
			return false
		}
	}
	return true
}

// proceed does the next thing that the transcript calls for, shown or not.
func (u *user) proceed() bool {
	s, omission := u.stage, u.cues.omission()
	omitsInput := omission != "" && omission != script.Model
	lacksPrompt := u.opens && !s.inTurn && omission == "" && u.cues.present().is(call, prose)
	switch {
	case s.asking:
		return u.answerUnshown()
	case omitsInput && s.inTurn && u.chooser.either(omission == script.Advance):
		return u.playOmission()
	case u.quits():
		u.quit = true
		u.remark("the input was ended before line %d", u.cues.present().line)
		return s.do(u.quitting())
	case s.round != 0:
		return u.model.answer()
	case s.exit != nil:
		return false
	case lacksPrompt && (!s.called || u.chooser.either(true)):
		return u.supplyPrompt()
	case s.requests > 0 && (s.inTurn || s.called) && s.wait(s.patience):
		return true
	case omitsInput:
		return u.playOmission()
	case u.opens && !u.cues.next(typed, call, prose).is(typed):
		return u.supplyPrompt()
	}
	return s.requests == 0 && s.wait(time.Minute)
}

// quits reports whether the user is taken to have quit here, which no terminal shows.
func (u *user) quits() bool {
	s := u.stage
	running := s.requests > 0 && !u.quit && s.exit == nil && (s.Agent == nil || !s.Agent.Stopping())
	isOver := u.cues.present().isAside() && u.cues.next(typed, key, call, prose, cut, start).is(edge, start)
	abandon := slices.IndexFunc(u.cues.items[u.cues.at:], func(it item) bool { return it.match.Claims(event.JobAbandon) })
	return running && u.cues.steps < firstSteps && (isOver || abandon >= 0) && u.chooser.either(abandon == 0)
}

// quitting is what Ctrl+D does at a terminal.
func (u *user) quitting() script.Step {
	if u.checker.ours {
		return script.Step{Verb: script.User, Text: "/exit"}
	}
	return script.Step{Verb: script.EOF}
}

func (u *user) supplyPrompt() bool {
	u.opens = false
	return u.stage.do(script.Step{Verb: script.User, Text: cmp.Or(u.launch.prompt, openingWords)})
}

// answerUnshown answers a question that the transcript does not show.
func (u *user) answerUnshown() bool {
	if u.cues.omission() == script.User {
		return u.playOmission()
	}
	present, next := u.cues.present(), u.cues.next(answer, typed, key, call, prose, idle, cut, start)
	isShown := slices.ContainsFunc(u.stage.entries[max(len(u.stage.entries)-2, 0):], func(e entry) bool { return e.line != 0 })
	if present.is(printed) && next.is(answer, typed, key) && u.chooser.either(next.is(answer) || isShown) {
		return u.stage.wait(u.stage.patience) // the line comes while the question is open
	}
	u.unasked = cmp.Or(u.unasked, u.chooser.last.line)
	u.remark("a question that is not shown was answered with y")
	u.chooser.delay(u.stage)
	return u.stage.do(script.Step{Verb: script.User, Text: "y"})
}

// playOmissions plays what is left of the annotation.
func (u *user) playOmissions() {
	for ok := true; ok && u.cues.omission() != ""; {
		ok = u.playOmission()
	}
}

// playOmission plays the next line of the annotation, once the program is ready for it.
func (u *user) playOmission() bool {
	if u.cues.omission() == script.Model {
		return u.until(func() bool { return u.stage.round != 0 }) && u.model.sayOmitted()
	}
	step := u.stage.parse(u.cues.omitted[0])
	u.cues.omitted = u.cues.omitted[1:]
	u.opens = u.opens && (step.Verb != script.User || u.stage.asking)
	return u.stage.do(step)
}
