package verify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"loopsim/agent"
	"loopsim/agent/event"
	"loopsim/fakemodel"
	"loopsim/internal/dialect"
	"loopsim/internal/drive"
	"loopsim/internal/gate"
	"loopsim/internal/program"
	"loopsim/internal/script"
	"loopsim/internal/transcript"
)

// horizon is how long a program may be silent before a line counts as never printed.
const horizon = 65 * time.Minute

// A stage is a program at work in a folder, which may be our own agent.
// It keeps each request open until it is given the reply, and notes all that comes of it.
type stage struct {
	output
	run
	ctx     context.Context
	files   map[string]fixture
	folders *drive.Folders
	twin    bool  // the model's token counts, its latency and the date are not the usual ones
	replies int   // so far
	err     error // after which nothing more is done
}

// A run lasts from one start of the program to the next.
type run struct {
	*drive.Player
	scenario    scenario
	transcriber transcript.Transcriber
	patience    time.Duration // how long a silence may last and still end
	seen        int           // events
	firstEvent  int           // of the present block

	requests int               // so far
	round    int               // of the open request, or 0
	reply    *fakemodel.Answer // to that, once it is known
	standing bool              // from here on, every request gets a reply that ends its turn

	inTurn    bool
	wakeupDue bool
	exit      *event.Event
	jobs      int  // that have started
	called    bool // the model has made a call, so something may be under way
}

// use makes the folders, with the files in them, and leaves nothing behind once play has returned.
func (s *stage) use(play func() error) (err error) {
	if s.folders, err = drive.NewFolders(nil); err != nil {
		return err
	}
	s.scrub = s.folders.Scrub
	for name, file := range s.files {
		s.stop(s.folders.Put(name, []byte(file.content), file.mode))
	}
	err = errors.Join(play(), s.endRun(), s.folders.Remove())
	return cmp.Or(context.Cause(s.ctx), err)
}

// start starts a program, or our agent if it is nil. Files stay from an earlier run.
func (s *stage) start(p *program.Program, set []string) error {
	settings := agent.DefaultSettings()
	if err := errors.Join(settings.Set(set...), s.endRun()); err != nil {
		return err
	}
	settings.ModelLatency = max(settings.ModelLatency, time.Millisecond) // a reply only goes out when time moves
	if s.twin {
		settings.TimeStart = settings.TimeStart.Add(400*24*time.Hour + 4*time.Hour + 7*time.Minute + 11*time.Second)
		settings.ModelLatency += 1130 * time.Millisecond
	}
	config := drive.Config{
		Settings: &settings, World: &drive.Processes{}, Folders: s.folders, Model: fakemodel.ResponderFunc(s.respond),
		Ready: func(who string) bool { return who != event.Main || s.reply != nil || s.standing },
	}
	patience := 24 * time.Hour // our agent has no idle timers, so a long silence costs nothing
	if p != nil {
		config.Subject, p.TakesOthers, patience = p, true, horizon
		p.Output = func(printed []byte) {
			s.note() // what came before it
			s.write(string(printed))
		}
	}
	s.run = run{Player: drive.New(s.ctx, config), scenario: scenario{set: set}, patience: patience}
	s.from, s.sent, s.asking = len(s.entries), nil, false
	defer s.sync()
	return s.Start()
}

func (s *stage) endRun() error {
	if s.Player == nil {
		return nil
	}
	s.endLine(false)
	defer func() { s.Player = nil }()
	return s.Leave()
}

// respond gives a side request, such as a sub-agent's, a reply that ends it.
func (s *stage) respond(req *agent.Request) (fakemodel.Answer, error) {
	answer := fakemodel.Answer{Reply: agent.Reply{Text: finalWords}}
	if req.Agent == event.Main && s.reply != nil {
		answer, s.reply = *s.reply, nil
	}
	s.replies++
	usage := &answer.Reply.Usage
	usage.Input, usage.Output = cmp.Or(usage.Input, 1000+10*s.replies), cmp.Or(usage.Output, 40)
	if s.twin {
		usage.Input, usage.Output, answer.Cached = 2*usage.Input+1003, usage.Output+13, 512
		if answer.Reply.Text != "" {
			answer.Reply.Text += "\n\n" + strings.Repeat("And so on. ", 20)
		}
	}
	answer.FixedUsage = true
	return answer, nil
}

// sync takes in what the last act has brought about.
func (s *stage) sync() {
	s.note()
	if s.asking {
		s.endLine(true)
	}
	if len(s.entries) == mostEntries {
		s.stop(fmt.Errorf("the program has printed more than %d lines", mostEntries))
	}
	if s.Agent == nil || !s.inTurn || s.wakeupDue {
		return
	}
	if _, wakeups := s.Agent.Inbox(); wakeups > 0 {
		s.wakeupDue = true
		s.add(entry{also: dialect.MidturnWakeup})
	}
}

// note adds the new events to the output. Those of our agent come with the lines that it prints for them.
func (s *stage) note() {
	for events := s.Events(); s.seen < len(events); s.seen++ {
		e := &events[s.seen]
		s.follow(e)
		line, more, _ := strings.Cut(strings.TrimLeft(s.transcriber.Lines(e), "\n"), "\n")
		switch {
		case e.Outside && slices.Contains([]event.Type{event.Info, event.Screen, event.ProcStart, event.ProcExit}, e.Type):
		case e.Outside, e.Type == event.Input, e.Type == event.Press: // no line is of our agent's making
			s.add(entry{event: *e, also: s.also(e)})
		default:
			s.add(entry{raw: line, event: *e, also: s.also(e)})
			s.write(more)
			if e.Type == event.Ask {
				s.add(entry{raw: trim(transcript.Choices), prompt: true})
			}
		}
	}
}

// also is what else a dialect could claim of an event.
func (s *stage) also(e *event.Event) event.Type {
	switch {
	case e.Agent != event.Main:
	case e.Type == event.Steer, e.Via == event.ViaSteer:
		return dialect.Steered
	case e.Type == event.Prompt && s.transcriber.View.Cause == event.ByFollowup:
		return dialect.LateLine
	case e.Type == event.JobExit && s.inTurn:
		return dialect.MidturnJob
	case e.Type == event.Input && s.inTurn && !s.transcriber.View.Answered:
		return dialect.MidturnLine
	}
	return ""
}

// follow keeps the state up with an event.
func (s *stage) follow(e *event.Event) {
	s.asking = s.asking || e.Type == event.Ask
	if e.Agent != event.Main {
		s.delegated = true
		return
	}
	switch e.Type {
	case event.ModelRequest:
		s.round, s.asking = e.Round, false
		s.requests++
		s.scenario.asked = e.At
	case event.ModelReply, event.ModelError:
		s.round = 0
		s.expectProse(e.Text)
	case event.TurnStart:
		s.inTurn = true
	case event.TurnEnd:
		s.dropRequest(e.At)
		s.round, s.inTurn, s.asking = 0, false, false
	case event.ProgramExit:
		s.exit, s.round, s.inTurn, s.asking = e, 0, false, false
		s.endLine(false)
	case event.ToolCall:
		s.called = true
	case event.JobStart:
		s.jobs++
	case event.ToolResult, event.Notice, event.Wakeup:
		s.sent = append(s.sent, e.Text)
		s.wakeupDue = s.wakeupDue && e.Type != event.Wakeup
		s.asking = s.asking && e.Type != event.ToolResult
	}
}

// dropRequest notes that the open request gets no reply, if time has moved since it was made.
func (s *stage) dropRequest(now time.Duration) {
	if s.round != 0 && !s.standing && now > s.scenario.asked {
		s.scenario.replied(fakemodel.Answer{Reply: agent.Reply{Text: "This reply does not come."}}, 24*time.Hour)
	}
}

// neverAsked reports whether the program has ended before its first request.
func (s *stage) neverAsked() bool { return s.exit != nil && s.requests == 0 }

func (s *stage) stop(err error) { s.err = cmp.Or(s.err, err) }

// do types a line, presses a key or lets time pass, and reports whether the play can go on.
func (s *stage) do(step script.Step) bool {
	if s.err != nil {
		return false
	}
	if step.Verb == script.User {
		s.endLine(true)
		s.asking = s.asking && s.Agent != nil && !gate.IsAnswer(step.Text)
		if s.requests > 0 {
			s.exit = nil // a program that takes its prompt as an argument starts anew
		}
	}
	s.scenario.steps = append(s.scenario.steps, step)
	s.stop(s.Resume(false))
	s.stop(s.Do(step, ""))
	s.sync()
	return s.err == nil
}

// wait lets time pass until something happens, and reports whether anything has within so long.
func (s *stage) wait(longest time.Duration) bool {
	before, began := len(s.entries), s.Now()
	s.stop(s.Resume(false))
	for s.err == nil && s.exit == nil && len(s.entries) == before && s.Now() < began+longest {
		_, err := s.Step(began + longest)
		s.stop(err)
		s.sync()
	}
	s.scenario.steps = append(s.scenario.steps, script.Step{Verb: script.Advance, Duration: s.Now() - began})
	return s.err == nil && len(s.entries) > before
}

// send answers the open request, and waits until the answer has gone out.
func (s *stage) send(answer fakemodel.Answer) bool {
	asked, requests, lively := s.scenario.asked, s.requests, true
	for s.reply = &answer; lively && s.round != 0 && s.requests == requests; {
		lively = s.wait(horizon)
	}
	s.reply = nil
	s.scenario.replied(answer, s.Now()-asked)
	return s.err == nil
}
