package sandbox

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// Given only a program's name and plain words, bash does no more than find that program and become it.
// Starting bash for that takes longer than many a command, so the sandbox starts the program itself, as make does.

// plainCharacters mean nothing to bash, except that a space parts two words and = may make the first an assignment.
const plainCharacters = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789 _./:,+=-"

// bashWords are the builtins and keywords, which win over a program of the same name.
var bashWords = strings.Fields(`
	. : alias bg bind break builtin caller cd command compgen complete compopt continue declare dirs disown echo enable eval
	exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read
	readarray readonly return set shift shopt source suspend test times trap true type typeset ulimit umask unalias unset wait
	case coproc do done elif else esac fi for function if in select then time until while`)

// plainProgram is what the shell would become for a line, with the variables that it would add. It is nil if that takes a shell.
func (s *Sandbox) plainProgram(shell, line string) *Program {
	words := strings.Fields(line)
	switch {
	case runtime.GOOS != "linux", filepath.Base(shell) != "bash", shell == s.policy.Shell,
		slices.ContainsFunc(s.policy.Pass, func(name string) bool { return name != "WORK" }), // many a variable changes what bash does
		len(words) == 0, strings.Trim(line, plainCharacters) != "",
		strings.Contains(words[0], "="), slices.Contains(bashWords, words[0]):
		return nil
	}
	path := words[0]
	if !strings.Contains(path, "/") {
		path = s.findOnPath(path)
	}
	if path == "" {
		return nil
	}
	return &Program{Argv: words, path: path, Env: []string{"SHELL=" + shell, "PWD=" + s.policy.Dir, "SHLVL=0", "_=" + path}}
}

// findOnPath returns the first file of that name. It returns nothing if a relative folder comes before that.
func (s *Sandbox) findOnPath(name string) string {
	entry := s.env[slices.IndexFunc(s.env, func(entry string) bool { return strings.HasPrefix(entry, "PATH=") })]
	for folder := range strings.SplitSeq(entry[len("PATH="):], ":") {
		if !filepath.IsAbs(folder) {
			break
		}
		if path := strings.TrimSuffix(folder, "/") + "/" + name; unix.Access(path, unix.F_OK) == nil {
			return path
		}
	}
	return ""
}
