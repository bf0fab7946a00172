package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"loopsim/agent/live"
	"loopsim/agent/live/repl"
	"loopsim/agent/provider"
	"loopsim/agent/tools"
	"loopsim/internal/event"
	"loopsim/internal/text"
	"loopsim/sandbox"
)

type liveFlags struct {
	set          []string
	task, events string
}

func liveCommand() *cobra.Command {
	var f liveFlags
	cmd := &cobra.Command{
		Use:   "live",
		Short: "Run the agent on a real model",
		Long: "Run the agent on a real model, in the working directory, as a REPL or for one task.\n\n" +
			"It reads OPENAI_API_KEY, OPENAI_BASE_URL and MODEL; with wire=anthropic, ANTHROPIC_API_KEY,\n" +
			"ANTHROPIC_BASE_URL and MODEL. Ctrl+C ends the turn, Ctrl+B moves the running command to the\n" +
			"background, Ctrl+D quits, and /help lists the commands.",
		Example: `  loopsim live
  loopsim live -p 'Run the tests in the background, and tell me how they went.' --set permission=allow
  loopsim live --set wire=anthropic --record bug.txtar`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("live takes no argument, and got %q. Give a prompt with -p, in quotes", args[0])
			}
			return nil
		},
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.task, "prompt", "p", "", "run one `PROMPT`, wait for its async jobs, and exit")
	flags.StringVar(&f.events, "events", "", "write the event log to `FILE`, as JSON Lines")
	setFlag(cmd, &f.set)
	return cmd
}

func (f *liveFlags) run(cmd *cobra.Command, _ []string) error {
	if cmd.Flags().Changed("prompt") && strings.TrimSpace(f.task) == "" {
		return errors.New("-p is empty: give the task, or leave -p out for the REPL")
	}
	s, err := parseSettings(f.set)
	if err != nil {
		return fmt.Errorf("--set: %w", err)
	}
	client, err := provider.FromEnv(s.Wire, os.Getenv)
	if err != nil {
		return err
	}
	policy, err := livePolicy(cmd.ErrOrStderr())
	if err != nil {
		return err
	}
	spared := false
	defer func() {
		if !spared {
			_ = sandbox.RemoveAll(policy.Temp) // what cannot be removed is the system's to clear
		}
	}()

	var user *repl.REPL
	var log io.Writer
	talk, err := live.Open(live.Config{
		Settings: &s, Tools: tools.Toolbox(&s), Policy: policy.With(&s), Client: client,
		OnText: func(piece string) { user.Text(piece) },
		Readers: []event.Reader{func(e *event.Event) {
			user.Read(e)
			if log != nil {
				user.Fail(logEvent(log, e))
			}
		}},
	})
	if err != nil {
		return err
	}
	defer func() {
		_ = talk.Close()
		spared = reportDetached(cmd.ErrOrStderr(), talk)
	}()

	// Files are opened last, so that a failed start costs none.
	out := outputs{cmd: cmd}
	defer out.close()
	if log, err = out.open("events", f.events); err != nil {
		return err
	}
	user = repl.New(repl.Config{
		In: os.Stdin, Out: out.text(), Errors: cmd.ErrOrStderr(), Colour: wantsColour(out.text()), Task: f.task,
		Banner: "loopsim live, on " + client.Model() + ". /help lists the commands, and Ctrl+D quits.",
	})
	switch err := cmp.Or(user.Run(talk), out.close()); {
	case errors.Is(err, repl.ErrTurnFailed):
		return errFailed
	case errors.Is(err, repl.ErrSignalled):
		return errInterrupted
	default:
		return err
	}
}

// logEvent writes e through at once, for whoever follows the file.
func logEvent(w io.Writer, e *event.Event) error {
	if err := cmp.Or(event.WriteJSON(w, "", e), w.(*outputFile).Flush()); err != nil {
		return fmt.Errorf("--events: %w", err)
	}
	return nil
}

// livePolicy gives the agent the working directory and a new temporary folder.
func livePolicy(warn io.Writer) (p sandbox.Policy, err error) {
	if p.Dir, err = os.Getwd(); err != nil {
		return p, fmt.Errorf("the working directory: %w", err)
	}
	if p.Home, err = os.UserHomeDir(); err != nil {
		return p, err
	}
	dir, _ := filepath.EvalSymlinks(p.Dir)
	home, _ := filepath.EvalSymlinks(p.Home)
	if below, err := filepath.Rel(dir, home); err == nil && home != "" && filepath.IsLocal(below) {
		fmt.Fprintln(warn, "loopsim: the working directory holds your home directory, so the agent can read and write all of that. Start it in a project's folder instead.")
	}
	p.Temp, err = sandbox.TempDir()
	return p, err
}

// reportDetached says which commands go on after the conversation, and reports whether there are any.
func reportDetached(w io.Writer, talk *live.Conversation) bool {
	detached := talk.Detached()
	for _, p := range detached {
		fmt.Fprintf(w, "loopsim: left running, detached, as process group %d: %s. Its log is %s\n",
			p.Session(), text.Visible(text.Abridge(p.Line, 200)), talk.Files.ScratchPath(p.Detach+".log"))
	}
	return len(detached) > 0
}
