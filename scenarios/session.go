package scenarios

import (
	"cmp"
	"context"
	"os"

	"github.com/rogpeppe/go-internal/txtar"

	"loopsim/agent"
	"loopsim/fakemodel"
	"loopsim/internal/event"
)

// A Session is a run without a script, for a caller that decides each line from what has happened so far.
// It has the folders, the stage and the fake model of any run, and none of testscript's unconfined verbs.
type Session struct {
	Stage
	Script     *fakemodel.Script
	Settings   *agent.Settings
	Work, Home string

	run *run
}

// Open starts a session with these files, whose names must be local. A request to the model
// stays open until ready, which is given the name of its agent, says that the script has its reply.
func Open(ctx context.Context, files []txtar.File, o Options, ready func(agent string) bool) (_ *Session, err error) {
	r := &run{ctx: ctx, options: o, settings: agent.DefaultSettings(), result: &Result{}, ready: ready}
	defer func() {
		if err != nil {
			_ = r.cleanUp() // the first error is the cause
		}
	}()
	if err := r.settings.Set(o.Set...); err != nil {
		return nil, err
	}
	if r.folders, err = newFolders(); err != nil {
		return nil, err
	}
	r.script.Scrub = r.folders.scrub
	if err := cmp.Or(os.Mkdir(r.folders.work, 0o777), r.folders.unpack(files)); err != nil {
		return nil, err
	}
	if _, err := r.begin(); err != nil {
		return nil, err
	}
	return &Session{Stage: r.stage, Script: &r.script, Settings: &r.settings, Work: r.folders.work, Home: r.folders.home, run: r}, nil
}

// Events is the log so far.
func (s *Session) Events() []event.Event { return s.run.result.Events }

// Close leaves no process and no folder behind.
func (s *Session) Close() error { return s.run.cleanUp() }
