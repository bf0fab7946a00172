package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"loopsim/internal/proc"
)

// MaxLine is the length of the longest command: Linux's limit on one argument.
const MaxLine = 128<<10 - 1

// Spawn starts a command. Nothing reaches w until [Proc.Drain] and [Proc.Report] are called.
func (s *Sandbox) Spawn(cmd Command, w Watcher) (*Proc, error) {
	switch {
	case strings.Contains(cmd.Line, "\x00"):
		return nil, errors.New("a command cannot hold a NUL byte")
	case len(cmd.Line) > MaxLine:
		return nil, errors.New("a command cannot be longer than 128 KiB; write it to a file and run that")
	}
	shell, err := findShell(s.policy.Shell)
	if err != nil {
		return nil, err
	}
	return s.start(cmd, w, func(p *Proc) error {
		out, err := p.connect()
		if err != nil {
			return err
		}
		defer unix.Close(out)
		run := func(program *Program) error {
			program.Files, program.Terminal = [3]int{p.stdinPeer, out, out}, cmd.Terminal
			return p.run(*program)
		}
		// Of a file that the kernel will not run, the shell says why. Or it runs that as a script, or looks further.
		if plain := s.plainProgram(shell, cmd.Line); plain != nil && run(plain) == nil {
			return nil
		}
		var env []string
		if !slices.Contains(s.policy.Pass, "SHELL") {
			env = []string{"SHELL=" + shell} // without it, bash looks the user up at each start
		}
		return run(&Program{Argv: []string{shell, "-c", "--", cmd.Line}, Env: env})
	})
}

// A Program is what [Sandbox.Launch] starts, with no shell.
type Program struct {
	Argv     []string // the first is a path
	Env      []string // added to the policy's variables, or in their place
	Files    [3]int   // its stdin, stdout and stderr
	Terminal bool     // its stdin is a terminal, and becomes its controlling one

	path string // if Argv starts with only a name
}

// Launch starts a program whose input and output are the caller's business. w hears only of its end.
func (s *Sandbox) Launch(program Program, w Watcher) (*Proc, error) {
	return s.start(Command{Line: strings.Join(program.Argv, " ")}, w, func(p *Proc) error { return p.run(program) })
}

func (s *Sandbox) start(cmd Command, w Watcher, run func(*Proc) error) (*Proc, error) {
	if err := s.prepare(); err != nil {
		return nil, err
	}
	s.started++
	p := &Proc{Command: cmd, Number: s.started, Watcher: w, box: s, stdin: -1, stdinPeer: -1, output: -1, news: -1}
	if err := run(p); err != nil {
		p.closeAll()
		return nil, err
	}
	s.running[p] = struct{}{}
	return p, nil
}

func (p *Proc) run(program Program) error {
	s := p.box
	policy, r := s.policy, s.roots
	// Where nothing can be confined, the gate lets through only readers that have no way to write.
	readOnly := p.ReadOnly && CanConfine() == nil
	if readOnly {
		policy, r = s.readOnly()
	}
	news, teller, err := pipeFrom()
	if err != nil {
		return err
	}
	defer unix.Close(teller)

	argv := slices.Concat(confiningProgram(policy, r), program.Argv)
	pid, outside, err := s.keeper.Start(proc.Start{
		Number: p.Number, Path: cmp.Or(program.path, argv[0]), Argv: argv, Env: withVariables(s.env, program.Env),
		Dir: policy.Dir, ReadOnly: readOnly, Terminal: program.Terminal, Outlives: p.Detach != "" && !policy.Transient,
		// When a shell on a terminal ends, the kernel sends HUP to its children, which would cut their time to clean up short.
		NoHangup: p.Terminal,
	}, program.Files, teller)
	if err != nil {
		unix.Close(news)
		return err
	}
	p.news, p.pid = news, outside
	if p.Detach != "" {
		// The command runs either way, and a reader of the file will see that it is missing.
		if f, err := s.createScratch(p.Detach + ".pid"); err == nil {
			fmt.Fprintln(f, pid)
			f.Close()
		}
	}
	return nil
}

func withVariables(env, more []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(more, func(other string) bool { return strings.HasPrefix(other, name+"=") })
	})
	return append(env, more...)
}

// connect makes the command's stdin, which stays open here as stdinPeer. It returns its output, for the caller to close.
func (p *Proc) connect() (out int, err error) {
	switch {
	case p.Terminal:
		return p.connectTerminal()
	case p.Stdin:
		if p.stdinPeer, p.stdin, err = proc.Pipe(); err == nil {
			err = unix.SetNonblock(p.stdin, true)
		}
	default:
		p.stdinPeer, err = unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return -1, err
	}
	if p.Detach == "" {
		p.output, out, err = pipeFrom()
		return out, err
	}
	log, err := p.box.createScratch(p.Detach + ".log")
	if err != nil {
		return -1, err
	}
	defer log.Close()
	return duplicate(int(log.Fd()))
}

// pipeFrom returns a pipe whose reading end does not block.
func pipeFrom() (r, w int, err error) {
	if r, w, err = proc.Pipe(); err != nil {
		return -1, -1, err
	}
	if err := unix.SetNonblock(r, true); err != nil {
		unix.Close(r)
		unix.Close(w)
		return -1, -1, err
	}
	return r, w, nil
}

func duplicate(fd int) (int, error) { return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0) }
