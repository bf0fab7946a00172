package sandbox

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAPlainCommandRunsAsBashWouldRunIt(t *testing.T) {
	bash, _ := findShell("")
	if filepath.Base(bash) != "bash" {
		t.Skip("there is no bash")
	}
	// outcome is what a line prints, in sorted lines, and its exit code.
	outcome := func(shell string, cmd Command) (lines []string, code int, plain bool) {
		var s *Sandbox
		s = open(t, Policy{Shell: shell, Getenv: func(name string) string {
			return map[string]string{"PATH": s.policy.Dir + "/bin/:/usr/bin:/bin:last"}[name]
		}})
		for name, content := range map[string]string{
			"bin/script": "#!/bin/sh\necho $0 $# $2", "bin/headless": "echo ${BASH_VERSION:+bash}", "bin/lost": "#!/no/such/shell",
			"bin/echo": "#!/bin/sh\nexit 9", "bin/id/file": "", "bin/a=b": "#!/bin/sh\nexit 9", "last/late": "#!/bin/sh\necho $0",
		} {
			path := filepath.Join(s.policy.Dir, name)
			require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
			require.NoError(t, WithoutForks(func() error { return os.WriteFile(path, []byte(content), 0o777) }))
		}
		require.NoError(t, os.WriteFile(s.policy.Dir+"/bin/uname", nil, 0o666))
		p, w := spawn(t, s, cmd)
		pump(p, p.Finished)
		output := strings.NewReplacer(s.policy.Dir, "$DIR", s.policy.Home, "$HOME", s.policy.Temp, "$TEMP").Replace(w.output.String())
		return slices.Sorted(strings.Lines(output)), w.exit.Code, s.plainProgram(bash, cmd.Line) != nil
	}
	for line, isPlain := range map[string]bool{
		"env": true, "cat /proc/self/cmdline /proc/self/limits": true, "ls /proc/self/fd": true, "ls --no-such=flag": true,
		"grep -e SigIgn -e SigBlk -e Umask /proc/self/status": true, " script  a b ": true, "./bin/script": true,
		"headless": true, "lost": true, "uname": true, "id -u": true, "./missing": true,
		"missing": false, "late": false, "echo x": false, "a=b": false, "script ~ *": false, "script a\nscript": false, " ": false,
	} {
		for _, cmd := range []Command{{Line: line}, {Line: line, Terminal: true}} {
			want, wantCode, wasPlain := outcome(bash, cmd)
			assert.False(t, wasPlain, "a shell that is named by its path always runs")
			got, code, plain := outcome("", cmd)
			assert.Equal(t, isPlain, plain, line)
			assert.Equal(t, want, got, line)
			assert.Equal(t, wantCode, code, line)
		}
	}

	words, _ := run(t, open(t, Policy{}), "compgen -b -k | grep '^[a-z.:]'")
	assert.Subset(t, bashWords, strings.Fields(words))
}

func TestAVariableForBashTakesTheShell(t *testing.T) {
	s := open(t, Policy{Pass: []string{"BASH_FUNC_uname%%"}, Getenv: func(name string) string {
		return map[string]string{"PATH": "/usr/bin:/bin", "BASH_FUNC_uname%%": "() { echo function; }"}[name]
	}})
	output, _ := run(t, s, "uname")
	assert.Equal(t, "function\n", output)
}
