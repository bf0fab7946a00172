// Package drive plays a script to a subject, in a world. Every command that drives a conversation does it with a [Player].
//
// The script is steps, from a file, a chapter, a seed or a persona. The [Subject] is our agent or somebody's
// program. The [World] is stand-ins or real processes.
package drive

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"loopsim/agent"
	"loopsim/agent/event"
	"loopsim/agent/tools"
	"loopsim/fakemodel"
	"loopsim/internal/loop"
	"loopsim/internal/script"
	"loopsim/sandbox"
)

const (
	// mostEvents ends a conversation that goes on for ever before it has used up the memory.
	mostEvents = 500_000
	// longestWait is how far one await or rest may move time.
	longestWait = 24 * time.Hour
)

// ErrRestless says that a conversation goes on by itself.
var ErrRestless = errors.New("the conversation does not come to rest within 24 hours of virtual time")

var errEndless = fmt.Errorf("the conversation has passed the limit of %d events, and seems to go on for ever", mostEvents)

// Config is what a player plays to. Only Settings and World are needed, and Folders for real processes.
type Config struct {
	Settings *agent.Settings // which `set` changes
	Set      []string        // the KEY=VALUE pairs that have changed them, for a subject that cannot honour them all
	Subject  Subject         // by default, Ours
	World    World
	Folders  *Folders // which the player removes when it is closed
	// Getenv gives the script's variables. By default they are those of Folders.
	Getenv func(name string) string

	// Tools are all of our agent's. By default they are the standard ones, and MoreTools.
	Tools     *agent.Toolbox
	MoreTools []agent.Tool
	Custom    agent.Custom
	// Model answers in place of the script's model steps.
	Model fakemodel.Responder
	// Script is the whole scenario, if there is one. A check may name a tool or a sub-agent that only its later lines have.
	Script []script.Line
	// Ready, if set, keeps a request open until it reports that Model has a reply for that agent.
	Ready func(agent string) bool

	// Readers take the events in place of the player's own log. Then there can be no await or count.
	Readers []event.Reader
	// MostSteps, unless 0, is how often time may move before the conversation counts as restless.
	MostSteps int
}

// A Player drives one conversation. After an error it is only fit to be asked what happened, and closed.
type Player struct {
	Config
	// Replies are those of the model steps.
	Replies fakemodel.Script
	// Agent is ours on the fake model, once it has started. For any other subject it is nil.
	Agent    *agent.Agent
	Remarks  []string
	Measures []Measure

	ctx          context.Context
	conversation Conversation // nil until a step needs it
	rested       bool         // nothing more can happen
	steps        int
	log
}

// New returns a player, which must be closed. The subject starts with the first step that needs it.
func New(ctx context.Context, c Config) *Player {
	p := &Player{Config: c, ctx: ctx}
	if c.Readers == nil {
		p.log = newLog()
	}
	if c.Folders != nil {
		p.Replies.Scrub = c.Folders.Scrub
	}
	return p
}

// Do plays a step, other than those that work on a scenario's files or its stdout.
// where is the place of a model step, for later messages about its reply.
func (p *Player) Do(step script.Step, where string) error {
	p.rested = step.Verb == script.Rest || p.rested && step.Verb == script.Count
	switch step.Verb {
	case script.Set:
		if p.Started() {
			return errors.New("set must come before the first input, and before time moves")
		}
		p.Set = slices.Concat(p.Set, step.Words)
		return p.Settings.Set(step.Words...)
	case script.Model:
		return p.queue(step.Words, where)
	case script.Await:
		return p.await(step)
	case script.Count:
		return p.count(step)
	case script.Measure:
		return p.measure(step.Words)
	}
	if err := p.Start(); err != nil {
		return err
	}
	switch c := p.conversation; step.Verb {
	case script.User:
		return c.Input(step.Text)
	case script.Interrupt:
		return c.Press(event.Interrupt)
	case script.Promote:
		return c.Press(event.Promote)
	case script.EOF:
		return c.CloseInput()
	case script.Takes:
		c.Takes(step.Duration)
		return nil
	case script.Advance:
		return p.advance(step.Duration)
	case script.Rest:
		return p.rest()
	}
	return fmt.Errorf("%s only works in a scenario", step.Verb)
}

// Started reports whether the subject has started.
func (p *Player) Started() bool { return p.conversation != nil }

// Start starts the subject, unless it has started.
func (p *Player) Start() error {
	if p.Started() {
		return nil
	}
	subject := p.Subject
	if subject == nil {
		subject = Ours{}
	}
	conversation, err := subject.Start(p.setup())
	if err != nil {
		return err
	}
	p.conversation = conversation
	if ours, ok := conversation.(*simulation); ok {
		p.Agent = ours.Agent
	}
	return nil
}

func (p *Player) setup() Setup {
	s := Setup{Config: p.Config, Context: p.ctx, Remark: p.Remark}
	if s.Tools == nil {
		s.Tools = tools.Toolbox(p.Settings, p.MoreTools...)
	}
	if s.Model == nil {
		s.Model = &p.Replies
	}
	if s.Readers == nil {
		s.Readers = []event.Reader{p.keep}
	}
	if f := p.Folders; f != nil {
		policy := sandbox.Policy{Dir: f.Work, Home: f.Home, Temp: f.Temp, Pass: []string{"WORK"}, Getenv: p.getenv}
		s.Policy, s.Dir = policy.With(p.Settings), p.ownDir()
	}
	return s
}

// getenv keeps the machine's own variables from a run, unless sandbox.env names them.
func (p *Player) getenv(name string) string {
	value := p.Folders.Variables()[name]
	if p.Getenv != nil {
		value = p.Getenv(name)
	}
	if value != "" || !slices.Contains(p.Settings.SandboxEnv, name) {
		return value
	}
	return os.Getenv(name)
}

func (p *Player) queue(words []string, where string) error {
	words = slices.Clone(words)
	if i := slices.IndexFunc(words, func(word string) bool { return strings.HasPrefix(word, "-sees=") }); i >= 0 && !slices.Contains(words[:i], "say") {
		words = slices.Replace(words, i, i+1, "-sees", strings.TrimPrefix(words[i], "-sees="))
	}
	for i := 1; i < len(words); i++ {
		if words[i-1] == "-sees" || words[i-1] == "-on" || words[i-1] == "-aside" {
			words[i] = p.Folders.ScrubPattern(words[i])
		}
		if words[i-1] == "-sees" {
			if _, err := script.CompileRegexp("", words[i]); err != nil {
				return fmt.Errorf("model: -sees: %w", err)
			}
		}
	}
	return p.Replies.Add(where, words)
}

// Step is [Conversation.Step], within the limits. The subject must have started.
func (p *Player) Step(limit time.Duration) (bool, error) {
	p.steps++
	switch {
	case p.steps > p.MostSteps && p.MostSteps > 0:
		return false, ErrRestless
	case len(p.events) > mostEvents:
		return false, errEndless
	}
	return p.conversation.Step(limit)
}

func (p *Player) advance(d time.Duration) error {
	until := min(loop.Later(p.Now(), d), loop.Forever-1)
	for p.Now() < until {
		if _, err := p.Step(until); err != nil {
			return err
		}
	}
	return nil
}

func (p *Player) rest() error {
	deadline := loop.Later(p.Now(), longestWait)
	for p.Now() <= deadline {
		moved, err := p.Step(loop.Forever)
		if err != nil || !moved {
			return err
		}
	}
	return ErrRestless
}

// Now is the time since the subject started.
func (p *Player) Now() time.Duration {
	if !p.Started() {
		return 0
	}
	return p.conversation.Now()
}

// Waiting says what the subject is waiting for. It must have started.
func (p *Player) Waiting() string { return p.conversation.Waiting() }

// Screen is what the subject's terminal shows.
func (p *Player) Screen() (string, error) {
	if err := p.Start(); err != nil {
		return "", err
	}
	terminal, ok := p.conversation.(Terminal)
	if !ok {
		return "", errors.New("only a program that runs on a terminal has a screen. Use transcript")
	}
	screen, err := terminal.Screen()
	return p.Folders.Scrub(screen), err
}

// Resume is [Conversation.Resume], if the subject has started.
func (p *Player) Resume(outside bool) error {
	if !p.Started() {
		return nil
	}
	return p.conversation.Resume(outside)
}

// Finish shuts the subject down, and checks what must hold at the end.
func (p *Player) Finish() error {
	if !p.Started() {
		return nil
	}
	return p.conversation.Finish()
}

// Close leaves no process and no folder behind.
func (p *Player) Close() error {
	err := p.end()
	if p.Folders != nil {
		err = errors.Join(err, p.Folders.Remove())
	}
	return err
}

// Leave is Close, but the folders stay for another player.
func (p *Player) Leave() error { return errors.Join(p.end(), os.RemoveAll(p.ownDir())) }

func (p *Player) end() error {
	if !p.Started() {
		return nil
	}
	return p.conversation.Close()
}

// ownDir is [Setup.Dir].
func (p *Player) ownDir() string { return p.Folders.Root + "/clock" }

// Remark notes something that a reader of the result should know.
func (p *Player) Remark(s string) { p.Remarks = append(p.Remarks, p.Folders.Scrub(s)) }
