package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

// outputs are the files that a command writes. "-" is stdout, and then the command's own text goes to stderr.
type outputs struct {
	cmd    *cobra.Command
	stdout string // the flag that has taken it
	files  []*outputFile
}

type outputFile struct {
	*bufio.Writer
	flag  string
	close func() error
}

// open returns the file that a flag names, or nil if path is empty. Write errors show in close.
// Open files before the work, so that a bad path costs nothing.
func (o *outputs) open(flag, path string) (io.Writer, error) {
	f := &outputFile{flag: flag, close: func() error { return nil }}
	switch {
	case path == "":
		return nil, nil
	case path == "-" && o.stdout != "":
		return nil, fmt.Errorf("--%s and --%s cannot both write to stdout", o.stdout, flag)
	case path == "-":
		o.stdout, f.Writer = flag, bufio.NewWriter(o.cmd.OutOrStdout())
	default:
		file, err := os.Create(path)
		if err != nil {
			return nil, fmt.Errorf("--%s: %w", flag, err)
		}
		f.Writer, f.close = bufio.NewWriter(file), file.Close
	}
	o.files = append(o.files, f)
	return f, nil
}

// text is where the command's own text goes. Ask after opening the files.
func (o *outputs) text() io.Writer {
	if o.stdout != "" {
		return o.cmd.ErrOrStderr()
	}
	return o.cmd.OutOrStdout()
}

func (o *outputs) close() error {
	var errs []error
	for _, f := range o.files {
		if err := errors.Join(f.Flush(), f.close()); err != nil {
			errs = append(errs, fmt.Errorf("--%s: %w", f.flag, err))
		}
	}
	o.files = nil
	return errors.Join(errs...)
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
