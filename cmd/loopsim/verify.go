package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"loopsim/internal/dialect"
	"loopsim/internal/program"
	"loopsim/internal/text"
	"loopsim/internal/verify"
	"loopsim/sandbox"
)

type verifyFlags struct {
	options verify.Options
	program program.Options
	dialect string
	verifyReport
}

func verifyCommand() *cobra.Command {
	var f verifyFlags
	cmd := &cobra.Command{
		Use:   "verify FILE.md|FOLDER...",
		Short: "Check the transcripts in a chapter",
		Long: "Play each transcript in the chapters to their program, or to our agent, and compare what it prints: a transcript\n" +
			"is verified, contradicted or unchecked. The status is 1 if one is contradicted.",
		Example: `  loopsim verify chapter.md --agent 'python3 agent.py'
  loopsim verify book --agent 'bin/{name}'             a program for each chapter
  loopsim verify chapter.md --agent ./agent --update   write what it prints into the chapter
  loopsim verify book --strict --baseline known.txt    fail on what is newly unchecked`,
		RunE: f.run,
	}
	flags := cmd.Flags()
	flags.StringVar(&f.dialect, "dialect", "", "read the program's lines by this dialect: english, chinese or a `FILE`")
	flags.BoolVar(&f.options.Update, "update", false, "write what the program prints into the transcripts")
	flags.BoolVar(&f.strict, "strict", false, "also exit with 1 if a transcript is unchecked, or there is none")
	flags.StringVar(&f.accept, "accept", "", "list the unchecked transcripts in `FILE`, for --baseline")
	flags.StringVar(&f.baseline, "baseline", "", "like --strict, but allow the unchecked transcripts that `FILE` lists")
	flags.BoolVar(&f.json, "json", false, "print one JSON object for each transcript")
	flags.StringVar(&f.junit, "junit", "", "write JUnit XML to `FILE`")
	flags.StringVar(&f.emit, "emit", "", "write each transcript's scenario into `DIR`")
	programFlags(cmd, &f.program)
	setFlag(cmd, &f.options.Set)
	_ = cmd.MarkFlagDirname("emit") // the flag was just added
	return cmd
}

// A chapterRun is a chapter with its program, and then with its results.
type chapterRun struct {
	*verify.Chapter
	options verify.Options
	results []verify.Result
	done    chan struct{}
}

func (f *verifyFlags) run(cmd *cobra.Command, args []string) error {
	chapters, err := f.prepare(args)
	if err != nil {
		return err
	}
	files := &outputs{cmd: cmd}
	for _, c := range chapters {
		files.inputs = append(files.inputs, c.Path)
	}
	defer files.discard()
	if err := f.begin(files, len(chapters)); err != nil {
		return err
	}

	ctx, stop := interruptible(cmd.Context())
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(1 + 2*runtime.NumCPU())
	group.Go(func() error { return f.reportInOrder(ctx, chapters) })
	for _, c := range chapters {
		group.Go(func() (err error) {
			if c.results, err = c.Verify(ctx, c.options); err != nil {
				return err
			}
			close(c.done)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return f.end(files)
}

func (f *verifyFlags) reportInOrder(ctx context.Context, chapters []*chapterRun) error {
	for i, c := range chapters {
		f.showProgress(fmt.Sprintf("%s (%d of %d)", c.Path, i+1, len(chapters)))
		select {
		case <-c.done:
			f.showProgress("")
		case <-ctx.Done():
			f.showProgress("")
			return context.Cause(ctx)
		}
		if err := f.add(c.Path, c.results); err != nil {
			return err
		}
	}
	return nil
}

// prepare reads every chapter, and finds its program, before any is played.
func (f *verifyFlags) prepare(args []string) (chapters []*chapterRun, err error) {
	if len(args) == 0 {
		return nil, errors.New("verify takes one or more Markdown files, or folders of them (see loopsim verify --help)")
	}
	s, err := parseSettings(f.options.Set)
	if err != nil {
		return nil, fmt.Errorf("--set: %w", err)
	}
	if err := sandbox.CanConfine(); err != nil && s.Sandbox {
		return nil, fmt.Errorf("a chapter's commands need the sandbox, and %w. If you trust them, add --set sandbox=off", err)
	}
	var d *dialect.Dialect
	if f.dialect != "" {
		if d, err = dialect.Load(f.dialect); err != nil {
			return nil, fmt.Errorf("--dialect: %w", err)
		}
	}
	paths, err := markdownFiles(args)
	if err != nil {
		return nil, err
	}
	var missing error
	found := false
	for _, path := range paths {
		c := &chapterRun{options: f.options, done: make(chan struct{})}
		source, err := text.ReadFile(path)
		if err != nil {
			return nil, err
		}
		if c.Chapter, err = verify.Parse(path, source, d); err != nil {
			return nil, err
		}
		c.options.Program, err = f.programFor(path)
		// A preface needs no program of its own.
		isPreface := err != nil && strings.Contains(f.program.Agent, "{name}") && !c.HasTranscripts()
		if err != nil && !isPreface {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		missing, found, chapters = cmp.Or(missing, err), found || err == nil, append(chapters, c)
	}
	if !found && missing != nil {
		return nil, missing
	}
	return chapters, nil
}

// programFor also fails if {name} is in the path of a script that does not exist.
func (f *verifyFlags) programFor(chapter string) (*program.Program, error) {
	o := f.program
	o.Name = strings.TrimSuffix(filepath.Base(chapter), filepath.Ext(chapter))
	for word := range strings.FieldsSeq(o.Agent) {
		path := strings.ReplaceAll(word, "{name}", o.Name)
		if _, err := os.Stat(path); err != nil && path != word && filepath.Ext(path) != "" && !strings.ContainsAny(word, `='"$~`) {
			return nil, fmt.Errorf("--agent: %s: %w", path, exec.ErrNotFound)
		}
	}
	return program.New(o)
}

// markdownFiles puts in place of each folder the chapters in it, but not those that are hidden or installed.
func markdownFiles(args []string) (paths []string, err error) {
	for _, arg := range args {
		if info, err := os.Stat(arg); err != nil || !info.IsDir() {
			paths = append(paths, arg)
			continue
		}
		err := fs.WalkDir(os.DirFS(arg), ".", func(path string, d fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case d.IsDir() && path != "." && (strings.HasPrefix(d.Name(), ".") || d.Name() == "node_modules"):
				return fs.SkipDir
			case !d.IsDir() && (filepath.Ext(path) == ".md" || filepath.Ext(path) == ".markdown"):
				paths = append(paths, filepath.Join(arg, path))
			}
			return nil
		})
		if err != nil {
			return nil, fmt.Errorf("%s: %w", arg, err)
		}
	}
	return paths, nil
}
