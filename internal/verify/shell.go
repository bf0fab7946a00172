package verify

import (
	"bytes"
	"context"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/interp"
	"mvdan.cc/sh/v3/syntax"

	"loopsim/internal/text"
	"loopsim/sandbox"
)

// A shell is what a chapter's shell blocks have done so far. They are interpreted in memory, and no program runs.
// Each block has a copy, so no map or slice of it is changed in place.
type shell struct {
	name     string             // of the chapter, and so perhaps of its program
	files    map[string]fixture // by name
	env      []string           // NAME=VALUE, sorted
	launches []*launch
}

// A fixture is a file or a folder that a transcript starts with.
type fixture struct {
	content string
	mode    os.FileMode // only of one that is not a plain file
}

// unknown stands for what only the reader's shell could tell: a variable, a command's output, or a <placeholder>.
const unknown = "\x1a"

var (
	placeholder    = text.LazyRegexp(`<[^<>\s/(][^<>\n]{0,40}>|\{\d+\.\.\d{4,}\}`) // or a range that is too long to spell out
	trailingBlanks = text.LazyRegexp(`(?m)[ \t]+$`)
	runnable       = text.LazyRegexp(`\+x$|^0*7`)
	// ours are the variables that lead a program to the fake model and keep it in its folders.
	ours    = text.LazyRegexp(`(?i)URL|KEY|TOKEN$|PROXY|API_BASE|^(PATH|HOME|TMPDIR|PWD|LD_.*)$`)
	editors = strings.Fields("sed perl tee mv cp rm patch vi vim nano")
)

// add takes an annotation's files. A comment cannot set a mode, and a file that starts with #! is meant to be run.
func (sh *shell) add(files []txtar.File) {
	sh.files = maps.Clone(sh.files)
	for _, file := range files {
		added := fixture{content: string(file.Data)}
		if strings.HasPrefix(added.content, "#!") {
			added.mode = 0o755
		}
		sh.files[filepath.Clean(strings.TrimPrefix(file.Name, "$WORK/"))] = added
	}
}

// run takes in a script's files and variables, and returns its commands that start the program. With isProgram, any does.
func (sh *shell) run(script string, isProgram bool) (launches []*launch) {
	script = trailingBlanks().ReplaceAllString(text.Head(script, sandbox.MaxLine), "")
	if !strings.Contains(script, "<<") {
		script = placeholder().ReplaceAllLiteralString(script, "$X")
	}
	sh.files = maps.Clone(sh.files)
	call := func(ctx context.Context, words []string) ([]string, error) {
		switch words[0] {
		case "printf", "unset":
			return words, nil
		case "echo": // reads \n and the like, as it does in sh and zsh
			return slices.Insert(words, 1, "-e"), nil
		}
		streams := interp.HandlerCtx(ctx)
		sh.env = exported(streams.Env)
		if l := sh.launchOf(words, isProgram); l != nil && words[0] != ":" {
			launches = append(launches, l)
		}
		return []string{"true"}, sh.execute(words[0], words[1:], streams)
	}
	env := expand.ListEnviron(append([]string{"HOME=/"}, sh.env...)...)
	runner, _ := interp.New(interp.Env(env), interp.Dir("/"), interp.Params("-f"), interp.OpenHandler(sh.open), interp.CallHandler(call)) // none of these can fail
	// The last command shows the variables that the others leave.
	for s, err := range syntax.NewParser().StmtsSeq(strings.NewReader(script + "\n:")) {
		if err == nil {
			sh.interpret(runner, s)
		}
	}
	maps.DeleteFunc(sh.files, func(name string, f fixture) bool { return strings.Contains(name+f.content, unknown) })
	return launches
}

// interpret runs each simple command of a list or a pipeline. It forgets the files that any other command names.
func (sh *shell) interpret(runner *interp.Runner, s *syntax.Stmt) {
	if pair, ok := s.Cmd.(*syntax.BinaryCmd); ok {
		sh.interpret(runner, pair.X)
		sh.interpret(runner, pair.Y)
		return
	}
	_, isCall := s.Cmd.(*syntax.CallExpr)
	_, isExport := s.Cmd.(*syntax.DeclClause)
	for node := range syntax.Preorder(s) {
		switch node := node.(type) {
		case *syntax.Word:
			makeLiteral(node.Parts)
			if !isCall {
				delete(sh.files, node.Lit())
			}
		case *syntax.Assign:
			node.Index, node.Array = nil, nil
		}
	}
	if isCall || isExport {
		s.Background = false
		_ = runner.Run(context.Background(), s) // a command that fails makes nothing
	}
}

func makeLiteral(parts []syntax.WordPart) {
	for i, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			makeLiteral(part.Parts)
		default:
			parts[i] = &syntax.Lit{Value: unknown}
		}
	}
}

func exported(env expand.Environ) (all []string) {
	for name := range env.Each {
		if v := env.Get(name); v.Exported && v.IsSet() && !ours().MatchString(name) && !strings.Contains(v.Str, unknown) {
			all = append(all, name+"="+v.Str)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// execute does what a program would do to the files, as far as that is known.
func (sh *shell) execute(program string, args []string, streams interp.HandlerContext) (err error) {
	if program == "cat" && len(args) == 0 && streams.Stdin != nil {
		_, err = io.Copy(streams.Stdout, streams.Stdin)
		return err
	}
	for _, name := range args {
		switch file, exists := sh.files[filepath.Clean(name)]; {
		case program == "touch":
			sh.put(name, file)
		case program == "mkdir":
			sh.put(name, fixture{mode: os.ModeDir})
		case program == "chmod" && exists && runnable().MatchString(args[0]):
			sh.put(name, fixture{file.content, file.mode | 0o755})
		case program == "chmod", slices.Contains(editors, program):
			delete(sh.files, filepath.Clean(name))
		}
	}
	_, err = io.WriteString(streams.Stdout, unknown)
	return err
}

// put passes over a name that is outside the folder, or is a flag.
func (sh *shell) put(name string, file fixture) {
	if filepath.IsLocal(name) && strings.IndexAny(name, "~-$") != 0 && filepath.Clean(name) != "." {
		sh.files[filepath.Clean(name)] = file
	}
}

// A redirection goes to a fixture, once it is closed. To be read, it has nothing that is known.
type redirection struct {
	*bytes.Buffer
	close func()
}

func (r redirection) Close() error {
	r.close()
	return nil
}

func (sh *shell) open(_ context.Context, name string, flag int, _ os.FileMode) (io.ReadWriteCloser, error) {
	if flag&os.O_WRONLY == 0 {
		return redirection{bytes.NewBufferString(unknown), func() {}}, nil
	}
	file := sh.files[filepath.Clean(name)]
	content := bytes.NewBufferString(file.content)
	if flag&os.O_TRUNC != 0 {
		content.Reset()
	}
	return redirection{content, func() { sh.put(name, fixture{content.String(), file.mode}) }}, nil
}
