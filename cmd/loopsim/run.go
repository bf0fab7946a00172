package main

import (
	"errors"
	"fmt"
	"iter"
	"path/filepath"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"loopsim/internal/proc"
	"loopsim/internal/program"
	"loopsim/internal/report"
	"loopsim/scenarios"
)

type runFlags struct {
	options scenarios.Options
	verbose bool
	live    bool
	program program.Options
	count   int
	only    string
	files   reportFiles
}

func runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [FILE or DIR]...",
		Short: "Run scenarios, or the five built-in experiments",
		Long: "Run scenarios side by side, on virtual time. With no argument, run the five built-in experiments.\n" +
			"See loopsim help scenarios for the language.",
		Example: `  loopsim run -v                       the experiments, with their transcripts
  loopsim run --html timeline.html     and as a page to click through
  loopsim run tests --run 'kill|stall'
  loopsim run tests --set wire=anthropic --count 100
  loopsim run tests --profile codex    on somebody's agent, in place of ours
  loopsim run new.txtar --update       write its golden files`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "print each transcript")
	flags.IntVar(&f.count, "count", 1, "run each scenario `N` times")
	flags.StringVar(&f.only, "run", "", "run only the scenarios whose name matches `REGEXP`")
	flags.BoolVar(&f.options.Update, "update", false, "rewrite the files that cmp compares with")
	f.files.add(cmd)
	flags.BoolVar(&f.live, "live", false, "send the inputs to the real model, and report which expectations hold")
	programFlags(cmd, &f.program)
	flags.BoolVar(&f.options.Requests, "requests", false, "print each request of the program: its system prompt, its tools and its new messages")
	cmd.MarkFlagsMutuallyExclusive("live", "profile")
	cmd.MarkFlagsMutuallyExclusive("live", "agent")
	setFlag(cmd, &f.options.Set)
	return cmd
}

// scriptEndings are those of a file that is meant for an interpreter, as in --agent python3 agent.py.
var scriptEndings = []string{".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".jar"}

func (f *runFlags) run(cmd *cobra.Command, paths []string) error {
	switch {
	case f.count < 1:
		return errors.New("--count must be 1 or more")
	case f.count > 1 && f.options.Update:
		return errors.New("--update cannot go with --count")
	case f.options.Requests && !f.program.Given():
		return errors.New("--requests is for somebody's program: add --agent or --profile")
	case f.program.Agent != "" && len(paths) > 0 && slices.Contains(scriptEndings, filepath.Ext(paths[len(paths)-1])):
		last := paths[len(paths)-1]
		return fmt.Errorf("%s is no scenario. If it is part of the program's command, quote that: --agent '%s %s'", last, f.program.Agent, last)
	}
	if err := useProgram(f.program, &f.options); err != nil {
		return err
	}
	all, err := findScenarios(paths, scenarios.Experiments)
	if err == nil {
		all, err = chooseScenarios(all, f.only)
	}
	if err == nil && f.live {
		err = goLive(all, &f.options)
	}
	if err != nil {
		return err
	}
	if !f.live {
		// A run that waits in a system call keeps its processor for a while, so with only two the others would stand still.
		runtime.GOMAXPROCS(max(runtime.GOMAXPROCS(0), 4))
		proc.Prestart(len(all) * f.count)
	}
	out := outputs{cmd: cmd}
	defer out.discard()
	reports, err := f.files.open(&out, report.JUnit)
	if err != nil {
		return err
	}
	reports = append(reports, &report.Terminal{Out: out.text(), Verbose: f.verbose, Brief: f.count > 1, Colour: wantsColour(out.text()), Began: time.Now()})

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	fails := func(r *scenarios.Result) bool { return r.Verdict == scenarios.Fail }
	return out.report(ctx, scenarios.RunAll(ctx, repeat(all, f.count), f.options), reports, fails)
}

// repeat goes through all the scenarios n times.
func repeat(all []*scenarios.Scenario, n int) iter.Seq[*scenarios.Scenario] {
	return func(yield func(*scenarios.Scenario) bool) {
		for range n {
			for _, s := range all {
				if !yield(s) {
					return
				}
			}
		}
	}
}
