package scenarios_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"loopsim/scenarios"
)

func save(t *testing.T, path, content string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func runFile(t *testing.T, path string, o scenarios.Options) *scenarios.Result {
	t.Helper()
	s, err := scenarios.Load(path)
	require.NoError(t, err)
	return scenarios.Run(t.Context(), s, o)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `# A comment.
set permission=allow
user 'Go.'
model call bash '{"command":"greet"}'
[unix] await tool.result text=好
transcript
cmp stdout transcript.txt
-- transcript.txt --
> Go.
[round 1] bash({"command":"greet"})
-- bin/greet --
#!/bin/sh
sleep 2
echo 好
`
	dir := filepath.Join(t.TempDir(), "我的 测试")
	require.NoError(t, os.Mkdir(dir, 0o777))
	t.Setenv("TMPDIR", dir)
	want := runFile(t, save(t, dir+"/clean.txtar", clean), scenarios.Options{})
	require.Nil(t, want.Failure)
	for name, content := range map[string]string{
		"CRLF":             strings.ReplaceAll(clean, "\n", "\r\n"),
		"BOM":              "\uFEFF" + clean,
		"trailing blanks":  strings.ReplaceAll(clean, "\n", " \t\n"),
		"tabs":             strings.NewReplacer("set ", "\tset\t", "] await ", "]\tawait\t").Replace(clean),
		"no final newline": strings.TrimSpace(clean),
	} {
		got := runFile(t, save(t, dir+"/"+name+".txtar", content), scenarios.Options{})
		require.Nil(t, got.Failure, name)
		assert.Equal(t, want.Events, got.Events, name)
	}
}

func TestMembersStayInTheirFolder(t *testing.T) {
	for _, name := range []string{"../x", "a/../../x", "/tmp/x", "$WORK/../x", "$HOME/../x", "$WORK//x"} {
		_, err := scenarios.Parse("x.txtar", "count 0 ask\n-- "+name+" --\n")
		require.ErrorContains(t, err, "outside its folder", name)
	}
	_, err := scenarios.Parse("x.txtar", "-- a --\n-- $WORK/./a --\n")
	assert.ErrorContains(t, err, "two files named")
}

func TestFind(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"b.txtar", "a.txtar", "sub/a.txtar", "notes.txt", "testdata/c.txtar", "._b.txtar"} {
		save(t, filepath.Join(dir, name), "")
	}
	all, err := scenarios.Find(dir)
	require.NoError(t, err)
	var names []string
	for _, s := range all {
		names = append(names, s.Name)
	}
	assert.Equal(t, []string{dir + "/a", "b", dir + "/sub/a"}, names)

	_, err = scenarios.Find(t.TempDir())
	assert.ErrorContains(t, err, "has no *.txtar file")
}

func TestUpdate(t *testing.T) {
	const script = "user hi\nmodel say hello\nawait turn.end\ntranscript\ncmp stdout want\n"
	const golden = "-- want --\n> hi\nhello\n"
	marker := strings.Replace(script, "hello", "'-- x --'", 1)
	crlf := strings.NewReplacer("\n", "\r\n").Replace
	for name, c := range map[string]struct {
		before, after string
		failure       string
	}{
		"stale":            {before: script + "-- want --\nold\n-- other --\nkept\n", after: script + golden + "-- other --\nkept\n"},
		"missing":          {before: script, after: script + golden},
		"CRLF":             {before: crlf(script), after: crlf(script + golden)},
		"marker in output": {before: marker, after: strings.Replace(marker, "cmp", "unquote want\ncmp", 1) + "-- want --\n>> hi\n>-- x --\n"},
		"fails later":      {before: script + "count 1 ask\n", failure: "expected 1"},
		"no final newline": {before: "exec printf x\ncmp stdout want\n", failure: "cannot update want"},
		"two contents":     {before: script + "exec echo other\ncmp stdout want\n", failure: "differ"},
	} {
		t.Run(name, func(t *testing.T) {
			path := save(t, t.TempDir()+"/x.txtar", c.before)
			result := runFile(t, path, scenarios.Options{Update: true})
			saved, err := os.ReadFile(path)
			require.NoError(t, err)
			if c.failure != "" {
				require.ErrorContains(t, result.Failure, c.failure)
				assert.Equal(t, c.before, string(saved))
				return
			}
			require.Nil(t, result.Failure)
			assert.Equal(t, c.after, string(saved))
			assert.Nil(t, runFile(t, path, scenarios.Options{}).Failure)
		})
	}
}

func TestTheScenariosOwnSetWins(t *testing.T) {
	result := run(t, "set model.latency=2s | user hi | model call get_goal '{}' | await turn.end at=2s reason=rounds",
		scenarios.Options{Set: []string{"model.latency=5s", "turn.rounds=1"}})
	assert.Nil(t, result.Failure)
}

func TestMatchesMayNameTheFolders(t *testing.T) {
	result := run(t, `user hi | model call bash '{"command":"pwd"}' | model -sees ^$WORK$ say ok | `+
		`await tool.result text=$WORK text='$WORK' text~^${WORK@R}$ text~'^\$WORK$' | await turn.end`, scenarios.Options{})
	assert.Nil(t, result.Failure)
}
