package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"loopsim/scenarios"
)

// outputs are the files that a command writes. "-" is stdout, and then the command's own text goes to stderr.
// A file keeps its old content until commit, so a command that is interrupted or fails loses nothing.
type outputs struct {
	cmd    *cobra.Command
	inputs []string // paths that must not be overwritten
	files  []*outputFile
}

type outputFile struct {
	*bufio.Writer
	flag, path      string
	commit, discard func() error
}

// open returns the file that a flag names, or nil if path is empty. Write errors show in commit.
// Open files before the work, so that a bad path costs nothing.
func (o *outputs) open(flag, path string) (*outputFile, error) {
	info, err := os.Lstat(path)
	return o.create(flag, path, err == nil && !info.Mode().IsRegular()) // a device or a link is not replaced
}

// follow is open for a file that is read while it grows.
func (o *outputs) follow(flag, path string) (*outputFile, error) { return o.create(flag, path, true) }

func (o *outputs) create(flag, path string, inPlace bool) (*outputFile, error) {
	if path == "" {
		return nil, nil
	}
	if err := o.vet(flag, path); err != nil {
		return nil, err
	}
	nothing := func() error { return nil }
	f := &outputFile{flag: flag, path: path, commit: nothing, discard: nothing}
	switch {
	case path == "-":
		f.Writer = bufio.NewWriter(o.cmd.OutOrStdout())
	case inPlace:
		file, err := os.Create(path)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", flag, err)
		}
		f.Writer, f.commit, f.discard = bufio.NewWriter(file), file.Close, file.Close
	default:
		file, err := renameio.NewPendingFile(path,
			renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
		if err != nil {
			return nil, fmt.Errorf("--%s: cannot write %s: %w", flag, path, cmp.Or(errors.Unwrap(err), err))
		}
		f.Writer, f.commit, f.discard = bufio.NewWriter(file), file.CloseAtomicallyReplace, file.Cleanup
	}
	o.files = append(o.files, f)
	return f, nil
}

func (o *outputs) vet(flag, path string) error {
	for _, f := range o.files {
		if f.path == path {
			return fmt.Errorf("--%s and --%s cannot both write to %s", f.flag, flag, cmp.Or(map[string]string{"-": "stdout"}[path], path))
		}
	}
	target, err := os.Stat(path)
	if err == nil && slices.ContainsFunc(o.inputs, func(input string) bool {
		info, err := os.Stat(input)
		return err == nil && os.SameFile(info, target)
	}) {
		return fmt.Errorf("--%s would overwrite %s, which is an input", flag, path)
	}
	if filepath.Ext(path) == scenarios.Ext { // as in --html *.txtar
		return fmt.Errorf("--%s takes the name of a file to write, and %s is that of a scenario", flag, path)
	}
	return nil
}

// text is where the command's own text goes. Ask after opening the files.
func (o *outputs) text() io.Writer {
	if slices.ContainsFunc(o.files, func(f *outputFile) bool { return f.path == "-" }) {
		return o.cmd.ErrOrStderr()
	}
	return o.cmd.OutOrStdout()
}

func (o *outputs) commit() error {
	var errs []error
	for _, f := range o.files {
		err := f.Flush()
		if err == nil {
			err = f.commit()
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", f.flag, err))
		}
	}
	return errors.Join(errs...)
}

// discard drops what has not been committed.
func (o *outputs) discard() {
	for _, f := range o.files {
		_ = f.discard() // after a commit there is nothing to drop
	}
}

// isTerminal reports whether w is one.
func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// wantsColour reports whether w is a terminal whose user has not opted out.
func wantsColour(w io.Writer) bool {
	return isTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
