package verify_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"loopsim/internal/verify"
	"loopsim/sandbox"
	"loopsim/scenarios"
)

func judge(t *testing.T, source string) []verify.Result {
	t.Helper()
	if err := sandbox.CanConfine(); err != nil {
		t.Skip(err)
	}
	chapter, err := verify.Parse("chapter.md", source, nil)
	require.NoError(t, err)
	results, err := chapter.Verify(t.Context(), verify.Options{})
	require.NoError(t, err)
	return slices.DeleteFunc(results, func(r verify.Result) bool { return r.Verdict == verify.Skipped || r.Verdict == verify.Unrecognised })
}

func runScenario(t *testing.T, r verify.Result) *scenarios.Result {
	t.Helper()
	s, err := scenarios.Parse("emitted", r.Scenario)
	require.NoError(t, err)
	return scenarios.Run(t.Context(), s, scenarios.Options{})
}

func requirePasses(t *testing.T, r verify.Result) {
	t.Helper()
	if failure := runScenario(t, r).Failure; failure != nil {
		t.Fatalf("%v\n%s", failure, r.Scenario)
	}
}

const files = "```sh\nprintf 'sleep 20\\necho built\\n' > slow.sh\necho 'sleep 3000' > silent.sh\n```\n"

// The true transcripts that the tests change.
const (
	slow = `> Build it.
[round 1] bash({"command": "sh slow.sh", "run_in_background": "async"})
⚠️  The model wants to run: sh slow.sh
Allow? (y/N) y
[bg_1 started, async]
[round 2] write_file({"path": "notes.txt", "content": "waiting\n"})
It is running.

[bg_1 exited with code 0]
[notice of bg_1 opens a new turn]
It is built.
`
	quick = `> 在后台跑 echo hi。
[round 1] bash({"command": "echo hi", "run_in_background": "async"})
[后台任务完成，这一轮还没跑完，当插话塞进去]
已经放到后台了……等通知。
[插话来晚了：这一轮已经收工，把 1 条折成一次跟进的对话]
输出是 hi。
`
	polled = `> 连查三次。
[round 1] bash({"command": "sh silent.sh", "run_in_background": "interactive"})
⚠️  模型想执行: sh silent.sh
允许吗？(y/N) y
[round 2] terminal_output({"id": "bg_1"})
[round 3] terminal_output({"id": "bg_1"})
[round 4] terminal_output({"id": "bg_1"})
第三次被拦下了：
> [停：30 秒内第三次空查了。]
`
)

func fenced(transcript string) string { return "```\n" + transcript + "```\n" }

// edit replaces pairs of old and new text.
func edit(transcript string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(transcript, pair[0]) {
			panic("no " + pair[0])
		}
		transcript = strings.Replace(transcript, pair[0], pair[1], 1)
	}
	return transcript
}

func lineOf(chapter, text string) int {
	return 1 + strings.Count(chapter[:strings.LastIndex(chapter, text)], "\n")
}

func TestAFalseTranscriptIsContradictedAtItsLine(t *testing.T) {
	t.Parallel()
	const ask = "⚠️  The model wants to run: sh slow.sh\nAllow? (y/N) y\n"
	for name, c := range map[string]struct{ transcript, at, instead string }{
		"a wrong exit code":           {edit(slow, "code 0", "code 1"), "code 1", "[bg_1 exited with code 0]"},
		"a line without its brackets": {edit(slow, "[bg_1 exited with code 0]\n[notice of bg_1 opens a new turn]\n", "bg_1 exited with code 1\n"), "bg_1 exited", "code 0"},
		"a no-break space":            {edit(slow, "with code", "with\u00a0code"), "[bg_1 exited", `"\u00a0"`},
		"a wrong mode":                {edit(slow, "started, async", "started, interactive"), "started, inter", "[bg_1 started, async]"},
		"a job that does not exist":   {edit(slow, "notice of bg_1", "notice of bg_2"), "bg_2", "[notice of bg_1 opens a new turn]"},
		"a note that it did not get":  {edit(slow, "a new turn]", "a new turn, with the too-fast note]"), "too-fast", "opens a new turn]"},
		"a notice twice":              {slow + "[notice of bg_1 opens a new turn]\n", "[notice", "nothing makes that happen"},
		"a notice before the exit":    {edit(slow, "[bg_1 exited with code 0]\n", "", "It is built.", "[bg_1 exited with code 0]"), "[bg_1 exited", "nothing makes"},
		"a job after a no":            {edit(slow, "(y/N) y", "(y/N) n"), "[bg_1 started", "[bash denied"},
		"another command asked":       {edit(slow, "run: sh slow.sh", "run: sh fast.sh"), "fast.sh", "wants to run: sh slow.sh"},
		"a question before its call":  {edit(slow, ask, "", "[round 1]", ask+"[round 1]"), "[round 1]", "[bg_1 started"},
		"a question twice":            {edit(slow, ask, ask+ask), "⚠️", "[bg_1 started"},
		"a question about echo":       {edit(quick, "[后台", "⚠️  模型想执行: echo hi\n允许吗？(y/N) y\n[后台"), "⚠️", "[bg_1 started"},
		"a quick job that idles":      {edit(quick, "[插话来晚了：", "[后台任务完成，自动开始新的一轮]\n["), "自动开始", "came too late"},
		"a notice of no job":          {edit(quick, `, "run_in_background": "async"`, ""), "还没跑完", "nothing makes that happen"},
		"a job after the turn":        {edit(quick, "[后台任务完成，这", "好了。\n\n>\n[后台任务完成，这"), "还没跑完", "came too late"},
		"a wake-up that nobody set":   {quick + "[定时唤醒到点，自动开始新的一轮]\n", "定时唤醒", "nothing makes that happen"},
		"an hour within one reply":    {edit(polled, "> [停：30 秒内第三次空查了。]", "[插话来晚了]"), "插话来晚了", "opens a new turn"},
		"blocked at the second read":  {edit(polled, "[round 4] terminal_output({\"id\": \"bg_1\"})\n", ""), "[停", "(no output yet)"},
		"blocked with output":         {edit(polled, "sh silent.sh", "echo up; read x", "sh silent.sh", "echo up; read x"), "[停", "up"},
		"an async job is read":        {edit(polled, "interactive", "async"), "[停", "bg_1 is an async job"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			chapter := files + fenced(c.transcript)
			r := judge(t, chapter)[0]
			require.Equal(t, verify.Contradicted, r.Verdict, r.String())
			assert.Equal(t, lineOf(chapter, c.at), r.Line, r.String())
			assert.Contains(t, r.Reason, c.instead)
			assert.Equal(t, scenarios.Fail, runScenario(t, r).Verdict, r.Scenario)
		})
	}
}

func TestAnHonestAbridgementVerifies(t *testing.T) {
	t.Parallel()
	stamp := regexp.MustCompile(`(?m)^(.)`)
	for name, transcript := range map[string]string{
		"as it is":             polled,
		"rounds are missing":   edit(slow, "round 2", "round 5", "round 1", "round 3"),
		"status lines are too": edit(slow, "[bg_1 started, async]\n", "", "[bg_1 exited with code 0]\n", ""),
		"only the answer":      edit(slow, "⚠️  The model wants to run: sh slow.sh\n", ""),
		"lines wrap": edit(slow, "Build it.", "Build\n  it.", `slow.sh", `, "slow.sh\",\n   ", "run: sh slow", "run: sh\n  slow",
			"bg_1 opens", "bg_1\nopens"),
		"a cut":                 edit(slow, "It is running.", "……"),
		"a cut in arguments":    edit(slow, `"waiting\n"`, "……"),
		"a cut in a question":   edit(slow, "run: sh slow.sh", "run: sh sl……"),
		"keys in another order": edit(slow, `"command": "sh slow.sh", "run_in_background": "async"`, `"run_in_background":"async","command":"sh slow.sh"`),
		"elapsed seconds":       stamp.ReplaceAllString(slow, "  3.5s  $1"),
		"seconds in brackets":   stamp.ReplaceAllString(polled, "[ 99s] $1"),
		"bare seconds":          stamp.ReplaceAllString(quick, "12 $1"),
		"remarks":               "===== first =====\n" + edit(slow, "[bg_1 exited", "(twenty seconds pass)\n[bg_1 exited"),
		"the opening prompt":    edit(slow, "> Build it.\n", ""),
		"a job of hours":        "> Go.\n[round 1] bash({\"command\": \"sleep 3h\", \"run_in_background\": \"async\"})\nOK.\n[bg_1 exited with code 0]\n",
		"a very slow answer": "> Go.\n[round 1] bash({\"command\": \"sleep 50m\", \"run_in_background\": \"async\"})\n[round 2] bash({\"command\": \"sh slow.sh\"})\n" +
			"⚠️  The model wants to run: sh slow.sh\n[bg_1 exited with code 0]\nAllow? (y/N) y\n",
		"a line that mentions a question": "> Go.\n[round 1] bash({\"command\": \"echo '(y/n)'; sleep 9\", \"run_in_background\": \"async\"})\nOK.\n\n" +
			"> /kill 2\nName a job by its id.\nbg_1 (`echo '(y/n)'; sleep 9`), async: running for 0s\n",
		"a very slow model":             edit(quick, "echo hi\", ", "sleep 300\", "),
		"a line typed in mid-turn":      "> Go.\n[round 1] bash({\"command\": \"sleep 20\"})\nAnd the date?\n[已收下]\n[插话进入这一轮]\n",
		"the model's own quote":         edit(quick, "等通知。", "它说：\n> hi"),
		"it stops in mid-turn":          strings.Split(slow, "y\n[bg_1")[0],
		"a slow model":                  edit(slow, "It is running.\n\n", "", "opens a new turn", "came too late, and opens a follow-up turn"),
		"a notice steers":               edit(slow, "[round 2]", "[bg_1 exited with code 0]\n[round 2]", "It is running.\n\n[bg_1 exited with code 0]\n", "", "opens a new", "steers the running"),
		"an unseen wait":                edit(slow, "It is running.\n\n[bg_1 exited with code 0]\n", "", "opens a new", "steers the running"),
		"an unknown tool":               edit(slow, "write_file", "todo_write"),
		"somebody's home":               edit(quick, "echo hi\", ", "touch /Users/ann/x\", ", "[后台", "⚠️ 模型想执行：touch /Users/ann/x\n允许吗？(y/N) y\n[后台"),
		"a stricter gate":               edit(quick, "echo hi\", ", "wc -l slow.sh\", ", "[后台", "⚠️  模型想执行: wc -l slow.sh\n允许吗？(y/N) y\n[后台"),
		"a looser gate":                 edit(quick, "echo hi\", ", "echo hi > x\", "),
		"a setting on the command line": edit("$ loopsim live --set poll.limit=2\n"+polled, "[round 4] terminal_output({\"id\": \"bg_1\"})\n", ""),
		"a rule between two runs":       slow + "===== again =====\n" + slow,
		"a note in the margin":          edit(slow, "run: sh slow.sh", "run: sh slow.sh   ← the gate"),
		"a no where ours would not ask": edit(quick, "echo hi\", ", "sleep 5\", ", "[后台任务完成，这一轮还没跑完，当插话塞进去]", "⚠️  模型想执行: sleep 5\n允许吗？(y/N) n\n不跑了。\n\n> 跑。\n"+strings.SplitN(quick, "\n", 3)[1]),
		"a restart":                     "$ go run .\n" + slow + "\n$ go run .\n" + slow,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			results := judge(t, files+fenced(transcript))
			require.Len(t, results, 1)
			require.Equal(t, verify.Verified, results[0].Verdict, results[0].String())
			assert.Equal(t, 5, results[0].Line)
			requirePasses(t, results[0])
		})
	}
}

func TestWhatCannotBeKnownIsUncheckedUntilAnnotated(t *testing.T) {
	t.Parallel()
	const (
		start  = "[round 1] bash({\"command\": \"sh slow.sh\", \"run_in_background\": \"async\"})\n⚠️  The model wants to run: sh slow.sh\nAllow? (y/N) y\n[bg_1 started, async]\n"
		starts = `model call bash '{"command": "sh slow.sh", "run_in_background": "async"}'` + "\nuser y"
	)
	rename := func(command string) string { return strings.ReplaceAll(slow, "sh slow.sh", command) }
	for name, c := range map[string]struct{ transcript, reason, hint, annotation string }{
		"a job in a gap":                       {edit(slow, start, ""), "round 1, which is left out", "model call", starts},
		"a job in a cut":                       {"> Build it.\n[round 1] bash({\"command\": \"pwd\"})\n……\n[notice of bg_1 opens a new turn]\n", "the cut at line 8", "model call", starts},
		"a missing script":                     {rename("sh other.sh"), "needs other.sh", "-- other.sh --", "\n-- other.sh --\nsleep 20\n"},
		"work that takes time":                 {rename("mkfifo pipe"), "may take time", "-- bin/mkfifo --", "takes 20s"},
		"a missing answer":                     {edit(slow, "⚠️  The model wants to run: sh slow.sh\nAllow? (y/N) y\n", ""), "shows no answer", "user y", "user y"},
		"a missing Ctrl+C":                     {edit(slow, "It is running.", "[turn interrupted]"), "does not show its cause", "interrupt", "interrupt"},
		"nothing to check":                     {"> Hello.\nHello.\n", "nothing to check", "await", "count 1 turn.end"},
		"abridged arguments":                   {edit(slow, `"run_in_background": "async"`, "……"), "abridged", "skip", ""},
		"single quotes":                        {edit(slow, `"command": "sh slow.sh"`, `'command': 'sh slow.sh'`), "not JSON", "skip", ""},
		"a call that is repeated":              {edit(polled, "[round 4] terminal_output({\"id\": \"bg_1\"})\n", "（同样的调用又来一次）\n"), "the cut at", "model call", `model call terminal_output '{"id":"bg_1"}'`},
		"an unknown argument":                  {edit(quick, `{"command"`, `{"why": "x", "command"`), "unknown argument", "skip", ""},
		"a second job whose work takes time":   {quick + "\n> 测。\n" + edit(strings.SplitN(quick, "\n", 3)[1], "echo hi", "ls -R") + "\n好。\n[后台任务完成，自动开始新的一轮]\n", "may take time", "bin/ls", "\n-- bin/ls --\nsleep 9\n"},
		"a sentence that starts like a status": {edit(slow, "It is built.", "[bg_7 exited with code 3] is what failure looks like."), "may be the model's", "skip", ""},
		"two jobs end a moment apart": {"> Go.\n" + strings.Repeat(`[round 1] bash({"command": "sleep 30", "run_in_background": "async"})`+"\n", 2) +
			"OK.\n[notice of bg_1 opens a new turn]\nOne.\n[notice of bg_2 came too late, and opens a follow-up turn]\n", "one instant", "skip", ""},
		"two jobs end in an order that few timings give": {"> Go.\n" + `[round 1] bash({"command": "sleep 5", "run_in_background": "async"})` + "\n" +
			`[round 2] bash({"command": "sleep 3", "run_in_background": "async"})` + "\n[bg_2 started, async]\nOK.\n>\n[bg_1 exited with code 0]\n[bg_2 exited with code 0]\n",
			"not every timing", "advance", ""},
		"curly quotes":     {edit(slow, `"command"`, "“command”"), "straight double quotes", "skip", ""},
		"an unknown tool":  {edit(quick, "bash", "spawn"), "the call of spawn", "skip", ""},
		"before the block": {"[后台任务完成，自动开始新的一轮]\n好了。\n", "how its conversation begins", "model call", "user go\n" + starts + "\nmodel say ok"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := judge(t, files+fenced(c.transcript))[0]
			require.Equal(t, verify.Unchecked, r.Verdict, r.String())
			assert.Equal(t, 5, r.Line)
			assert.Contains(t, r.Reason, c.reason)
			assert.Contains(t, r.Annotation, c.hint)
			assert.Equal(t, scenarios.Skip, runScenario(t, r).Verdict, r.Scenario)
			if c.annotation != "" {
				r = judge(t, files+"<!-- loopsim: "+c.annotation+" -->\n"+fenced(c.transcript))[0]
				require.Equal(t, verify.Verified, r.Verdict, r.String())
				requirePasses(t, r)
			}
		})
	}
}

func TestALineThatNoDialectKnowsHasOneRemedy(t *testing.T) {
	t.Parallel()
	r := judge(t, fenced(quick+"[计时器已启动]\n[定时唤醒到点，自动开始新的一轮]\n"))[0]
	require.Equal(t, verify.Unchecked, r.Verdict, r.String())
	assert.Contains(t, r.String(), "does not know it. Name the program with --agent")
	assert.NotContains(t, r.String(), "to settle it")
	assert.Contains(t, r.String(), "note: our agent stood in for the program")
}

func TestALieLateInALongTranscriptIsStillFound(t *testing.T) {
	t.Parallel()
	var long string
	for id := 1; id <= 5; id++ {
		long += strings.ReplaceAll(slow, "bg_1", "bg_"+strconv.Itoa(id))
	}
	assert.Equal(t, verify.Contradicted, judge(t, files+fenced(long+"[notice of bg_5 opens a new turn]\n"))[0].Verdict)
}

func verdicts(results []verify.Result) (all []verify.Verdict) {
	for _, r := range results {
		all = append(all, r.Verdict)
	}
	return all
}

func TestABlockStartsAfreshOrContinues(t *testing.T) {
	t.Parallel()
	first, second, _ := strings.Cut(slow, "It is running.\n")
	between, lie := fenced("> Anything else?\n[round 1] bash({\"command\": \"false\"})\n[bash error: exit code 1]\nNo.\n"), fenced(edit(slow, "code 0", "code 1"))
	results := judge(t, files+fenced(first)+between+fenced(second)+fenced(slow)+lie+lie)
	assert.Equal(t, []verify.Verdict{verify.Verified, verify.Verified, verify.Verified, verify.Verified, verify.Contradicted, verify.Contradicted}, verdicts(results))
	assert.Equal(t, 5, results[2].Continues)
	assert.Zero(t, results[3].Continues)
	again := fenced(strings.ReplaceAll(first, "bg_1", "bg_2"))
	assert.Equal(t, verify.Verified, judge(t, files+fenced(first)+again+fenced("[bg_2 exited with code 0]\n"))[2].Verdict)

	phantom := fenced("> Look.\n[round 1] bash({\"command\": \"echo\"})\nNothing.\n[notice of bg_1 opens a new turn]\n")
	assert.Equal(t, []verify.Verdict{verify.Contradicted}, verdicts(judge(t, phantom)))
	assert.Equal(t, []verify.Verdict{verify.Unchecked}, verdicts(judge(t, "<!-- loopsim: skip -->\n"+fenced(first)+phantom)))
}

func TestAnnotationsSetAndAssert(t *testing.T) {
	t.Parallel()
	second := edit(polled, "[round 4] terminal_output({\"id\": \"bg_1\"})\n", "")
	assert.Equal(t, []verify.Verdict{verify.Verified, verify.Contradicted},
		verdicts(judge(t, files+"Text. <!-- loopsim: set poll.limit=2 -->\n"+fenced(second)+fenced("$ go run .\n"+second))))

	chapter := files + fenced(slow) + "<!-- loopsim:\nawait job.start at=100ms\ngrep ^waiting$ notes.txt\n! exists $HOME/x\ncount 2 notice\n-->\n\nText.\n" + fenced(slow)
	results := judge(t, chapter)
	assert.Equal(t, []verify.Verdict{verify.Contradicted, verify.Verified}, verdicts(results))
	assert.Equal(t, lineOf(chapter, "count 2"), results[0].Line)
	assert.Contains(t, results[0].Checked, lineOf(chapter, "! exists"))
}

func TestAReplyIsSentWhateverItsWords(t *testing.T) {
	t.Parallel()
	for _, chapter := range []string{
		fenced(edit(slow, `"sh slow.sh", `, "\"sh slow.sh\",\t")),
		"<!-- loopsim: model say -after -->\n" + fenced(slow),
		"<!-- loopsim: model -after=3s say OK -->\n" + fenced(slow),
	} {
		r := judge(t, files+chapter)[0]
		require.Equal(t, verify.Verified, r.Verdict, r.String())
		requirePasses(t, r)
	}
}

func TestAnAssertionThatIsNeverReachedAccusesNobody(t *testing.T) {
	r := judge(t, "<!-- loopsim:\ninterrupt\ncount 0 notice\n-->\n"+fenced("> /exit\n"))[0]
	assert.Equal(t, verify.Unchecked, r.Verdict, r.String())
}

func TestADialectOfOnesOwn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for name, content := range map[string]string{
		"mine.dialect": "like english\r\ncall 'step {round}:'\r\nline '* {id} is done, late' notice via=followup\r\n",
		"c.md": "<!-- loopsim: dialect mine.dialect -->\n" + fenced("> Go.\nstep 1: bash({\"command\":\"true\",\"run_in_background\":\"async\"})\nOK.\n* bg_1 is done, late\n") +
			fenced("> Go.\nstep 1: bash({\"command\":\"true\"})\nOK.\n* bg_1 is done, late\n"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o666))
	}
	chapter, err := verify.Parse(filepath.Join(dir, "c.md"), read(t, filepath.Join(dir, "c.md")), nil)
	require.NoError(t, err)
	results, err := chapter.Verify(t.Context(), verify.Options{})
	require.NoError(t, err)
	assert.Equal(t, []verify.Verdict{verify.Verified, verify.Contradicted}, verdicts(results))
}

func TestAChapterStaysInItsSandbox(t *testing.T) {
	outside := t.TempDir()
	require.NoError(t, os.WriteFile(outside+"/private", []byte("secret\n"), 0o666))
	command := "touch " + outside + "/made; ln -s " + outside + "/private link"
	results := judge(t, "```sh\necho x > "+outside+"/fixture\n```\n```sh\necho $(touch "+outside+"/run) > x\n```\n"+
		"<!-- loopsim:\nset permission=allow\ngrep secret link\n-->\n"+fenced("> Go.\n[round 1] bash({\"command\": \""+command+"\"})\n"))
	assert.NotEqual(t, verify.Verified, results[0].Verdict)
	entries, err := os.ReadDir(outside)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}
