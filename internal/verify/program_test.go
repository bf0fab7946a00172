package verify_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"loopsim/internal/program"
	"loopsim/internal/verify"
	"loopsim/sandbox"
)

var tutorFolder string

var buildTutor = sync.OnceValue(func() (err error) {
	if tutorFolder, err = os.MkdirTemp("", "tutor"); err != nil {
		return err
	}
	return exec.Command("go", "build", "-o", tutorFolder+"/", "./testdata/tutor").Run()
})

func TestMain(m *testing.M) {
	m.Run()
	_ = os.RemoveAll(tutorFolder) // if there is one
}

// tutor is the tests' own program, with some variables.
func tutor(t *testing.T, variables string) verify.Options {
	t.Helper()
	if err := sandbox.CanTrace(); err != nil {
		t.Skip(err)
	}
	require.NoError(t, buildTutor())
	p, err := program.New(program.Options{Agent: variables + " " + filepath.Join(tutorFolder, "tutor")})
	require.NoError(t, err)
	return verify.Options{Program: p}
}

func read(t *testing.T, path string) string {
	t.Helper()
	source, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(source)
}

func judgeWith(t *testing.T, source string, o verify.Options) []verify.Result {
	t.Helper()
	chapter, err := verify.Parse("chapter.md", source, nil)
	require.NoError(t, err)
	results, err := chapter.Verify(t.Context(), o)
	require.NoError(t, err)
	return results
}

func TestAProgramNeedsNoDialect(t *testing.T) {
	t.Parallel()
	results := judgeWith(t, read(t, "testdata/talk.md"), tutor(t, ""))
	require.Equal(t, []verify.Verdict{verify.Verified, verify.Verified}, verdicts(results), results)
	assert.Equal(t, []int{8, 10, 11, 12, 14, 16, 18}, results[0].Checked)
	assert.Equal(t, []int{23, 24, 25}, results[1].Checked)

	results = judgeWith(t, read(t, "testdata/once.md"), tutor(t, "ONCE=1"))
	require.Equal(t, []verify.Verdict{verify.Verified, verify.Verified, verify.Unrecognised}, verdicts(results), results)
	assert.Equal(t, []int{9, 11}, results[0].Checked)
	assert.Equal(t, []int{18, 19, 20, 21, 22}, results[1].Checked)
}

func TestAVariableCountsFromItsExportOn(t *testing.T) {
	t.Parallel()
	const unasked = "```\nyou: Go.\n-> step 1: bash({\"command\": \"true\"})\nDone.\n(steps taken: 2, tokens used: 9)\n```\n"
	chapter := "```sh\n./tutor\n```\n" + unasked + "```sh\nexport FAULT=never-asks\n```\n" + unasked
	assert.Equal(t, []verify.Verdict{verify.Unchecked, verify.Verified}, verdicts(judgeWith(t, chapter, tutor(t, ""))))
}

func TestASlipIsFoundUnderAnyOfTheChaptersCommands(t *testing.T) {
	t.Parallel()
	const commands = "```sh\n./tutor 'Look.'\nFAULT=never-asks ./tutor 'Look.'\n```\n"
	r := judgeWith(t, commands+fenced("-> step 1: bash({\"command\": \"ls\"})\nMay I ran it? [y/N] y\n"), tutor(t, "ONCE=1"))
	assert.Equal(t, []verify.Verdict{verify.Contradicted}, verdicts(r), r)
}

func TestASleepThatOutlastsTheWaitAccusesNobody(t *testing.T) {
	t.Parallel()
	transcript := "you: Go.\n-> step 1: bash({\"command\": \"sleep 2h\"})\nMay I run it? [y/N] y\n[it has slept]\n"
	r := judgeWith(t, fenced(transcript), tutor(t, ""))[0]
	assert.Equal(t, verify.Unchecked, r.Verdict, r.String())
	assert.Contains(t, r.Reason, "longer than a line is awaited")
}

func TestAReplyOnTheWrongSideOfALineIsUnchecked(t *testing.T) {
	t.Parallel()
	r := judgeWith(t, "```\nyou: Go.\n(steps taken: 1, tokens used: 9)\nHello to you.\n```\n", tutor(t, ""))[0]
	assert.Equal(t, verify.Unchecked, r.Verdict, r.String())
	assert.Contains(t, r.Reason, "in the other order")
}

func TestAWrongCountInAnAbridgedTranscriptIsContradicted(t *testing.T) {
	t.Parallel()
	abridged := edit(read(t, "testdata/talk.md"), "you: Run the check in the background.\n", "", "* job 1 is on its way\n", "")
	for count, want := range map[string]verify.Verdict{"2": verify.Verified, "3": verify.Contradicted} {
		r := judgeWith(t, edit(abridged, "taken: 2", "taken: "+count), tutor(t, ""))[0]
		assert.Equal(t, want, r.Verdict, r.String())
	}
}

func TestAScenarioAssertsNoValueThatItsTranscriptLeavesOut(t *testing.T) {
	t.Parallel()
	r := judgeWith(t, fenced("you: Go.\n-> step 1: bash({\"command\": \"echo\"})\nHello.\n(steps taken: 2, tokens used: …)\n"), tutor(t, ""))[0]
	require.Equal(t, verify.Verified, r.Verdict, r.String())
	assert.Contains(t, r.Scenario, `tokens\s+used:\s+\S+`)
}

func TestABrokenProgramIsNotVerified(t *testing.T) {
	t.Parallel()
	for fault, block := range map[string]int{"mute": 0, "never-asks": 0, "status": 0, "no-notice": 0, "always-asks": 1} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			parts := strings.SplitAfter(read(t, "testdata/talk.md"), "```text")
			r := judgeWith(t, strings.Join(parts[:block+1], ""), tutor(t, "FAULT="+fault))[block]
			assert.Contains(t, []verify.Verdict{verify.Contradicted, verify.Unchecked}, r.Verdict, r.String())
		})
	}
}

// slips change the program's own words in a line. Each returns the line as it is if it does not apply.
var slips = []func(line string) string{
	replaceLast(`(status|taken:|has|job|code|bg_) ?\d\b`, func(s string) string { return s[:len(s)-1] + "9" }),
	replaceLast(`(ended|exited|started|taken|messages|run|opens|way|Allow)\b`, func(s string) string { return s[:len(s)-1] + "x" }),
	replaceLast(` (with|of|is|I|model)\b`, func(s string) string { return "\u00a0" + s[1:] }),
	replaceLast(` (with|a new|on|in) `, func(s string) string { return s + "exit " }),
}

func replaceLast(pattern string, change func(string) string) func(string) string {
	return func(line string) string {
		all := regexp.MustCompile(pattern).FindAllStringIndex(line, -1)
		if all == nil {
			return line
		}
		at := all[len(all)-1]
		return line[:at[0]] + change(line[at[0]:at[1]]) + line[at[1]:]
	}
}

func TestAChangedLineIsNeverVerified(t *testing.T) {
	t.Parallel()
	tally := map[verify.Verdict]int{}
	for _, c := range []struct {
		source  string
		options verify.Options
	}{
		{files + fenced(slow), verify.Options{}},
		{read(t, "testdata/talk.md"), tutor(t, "")},
		{read(t, "testdata/once.md"), tutor(t, "ONCE=1")},
	} {
		lines := strings.Split(c.source, "\n")
		for block, r := range judgeWith(t, c.source, c.options) {
			for _, number := range r.Checked {
				line := lines[number-1]
				for i, slip := range slips {
					// A call's arguments are the model's, and so is the prose around a quotation.
					isTheModels := strings.Contains(line, "({") || strings.HasPrefix(line, "I") && i != 0
					if slip(line) == line || isTheModels || !*everySlip && (number+i)%4 != 0 {
						continue
					}
					changed := slices.Clone(lines[:number+slices.Index(lines[number:], "```")+1]) // the later blocks have no bearing
					changed[number-1] = slip(line)
					got := judgeWith(t, strings.Join(changed, "\n"), c.options)[block]
					assert.NotEqual(t, verify.Verified, got.Verdict, "%s\n%v", changed[number-1], got)
					tally[got.Verdict]++
					if got.Verdict != verify.Contradicted {
						t.Log(got)
					}
				}
			}
		}
	}
	t.Log(tally)
	require.Greater(t, tally[verify.Contradicted], 8)
	assert.GreaterOrEqual(t, tally[verify.Contradicted], 9*(tally[verify.Unchecked]+tally[verify.Unrecognised]))
}

func TestEndOfFileDoesNotEndAJobOnAPipe(t *testing.T) {
	t.Parallel()
	const chapter = "<!-- loopsim: dialect chinese -->\n```\n> 开一个回声服务。\n" + `[round 2] bash({"command": "cat", "run_in_background": "interactive"})` + "\n好了。\n```\n\n然后：\n\n" +
		"<!-- loopsim: await notice -->\n```\n" + `[round 1] terminal_input({"id": "bg_1", "input": "\u0004"})` + "\n```\n"
	r := judge(t, chapter)[1]
	assert.Equal(t, verify.Contradicted, r.Verdict, r.String())
	assert.Equal(t, 2, r.Continues)
}

// updated is a chapter after --update.
func updated(t *testing.T, source string, o verify.Options) string {
	t.Helper()
	o.Update = true
	var edits []verify.Edit
	for _, r := range judgeWith(t, strings.ReplaceAll(source, "\r", ""), o) {
		edits = append(edits, r.Edits...)
	}
	file, err := verify.Apply([]byte(source), edits)
	require.NoError(t, err)
	return string(file)
}

func TestUpdateWritesTheProgramsLines(t *testing.T) {
	t.Parallel()
	status := regexp.MustCompile(`(?m)^(\[bg_|\[notice|⚠|Allow).*\n`)
	const lacking = "> Go.\n[round 1] bash({\"command\": \"wc -l lost.txt\"})\nIt has three lines.\n"
	inList := func(s string) string { return "- A list\r\n\r\n  " + strings.ReplaceAll(s, "\n", "\r\n  ") + "\r\n" }
	for name, c := range map[string]struct{ before, after string }{
		"a true one stays":       {fenced(slow), fenced(slow)},
		"wrong lines are mended": {fenced(edit(slow, "code 0", "exit code 7", "Allow?", "Permit?")), fenced(slow)},
		"a false line goes":      {fenced(slow + "[bg_1 stalled in silence]\n"), fenced(slow)},
		"a new one is filled in": {fenced(edit(status.ReplaceAllString(slow, ""), "running.\n\n", "running.\n\n>\n")), fenced(edit(slow, "running.\n\n", "running.\n\n>\n"))},
		"a no is written as an input": {
			fenced("> Go.\n[round 1] bash({\"command\": \"sh slow.sh\"})\n> n\nOK.\n"),
			fenced("> Go.\n[round 1] bash({\"command\": \"sh slow.sh\"})\n⚠️  The model wants to run: sh slow.sh\nAllow? (y/N) n\n[bash denied: the user said no, and it did not run]\nOK.\n"),
		},
		"a missing file's failure is not written down": {fenced(lacking), fenced(lacking)},
		"margins and line ends stay":                   {inList(fenced(edit(slow, "[bg_1 started, async]\n", ""))), inList(fenced(slow))},
		"an unchecked one stays":                       {fenced(strings.ReplaceAll(slow, "slow.sh", "lost.sh")), fenced(strings.ReplaceAll(slow, "slow.sh", "lost.sh"))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			assert.Equal(t, files+c.after, updated(t, files+c.before, verify.Options{}))
		})
	}

	talk := read(t, "testdata/talk.md")
	mended := updated(t, edit(talk, "status 3", "status 4", "* job 1 is on its way\n", ""), tutor(t, ""))
	first, _, _ := strings.Cut(talk, "```text")
	assert.Contains(t, mended, first)
	assert.Equal(t, mended, updated(t, mended, tutor(t, "")))
}
