package verify

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"loopsim/fakemodel"
	"loopsim/internal/script"
	"loopsim/internal/text"
)

// A scenario is one run of the program, written down.
type scenario struct {
	set            []string
	replies, steps []script.Step
	asked          time.Duration // when the last request came
}

func (s *scenario) replied(answer fakemodel.Answer, latency time.Duration) {
	answer.Timed, answer.Latency = true, latency
	s.replies = append(s.replies, script.Step{Verb: script.Model, Words: answer.Words()})
}

// scenarioText is a scenario that passes, fails or is skipped, as the result is verified, contradicted or unchecked.
// It has all the replies first, since each must be in the queue before time moves.
func (a *attempt) scenarioText(r Result) string {
	s, words := a.scenario, script.ForFolders(a.stage.folders.Folders)
	head, archive := words.Line("set", s.set...)+"\n", ""
	for _, name := range slices.Sorted(maps.Keys(a.stage.files)) {
		file := a.stage.files[name]
		content, escaped := words.File(file.content)
		head += script.Preparation(words.Member(name), cmp.Or(file.mode, 0o666), escaped)
		if !file.mode.IsDir() {
			archive += "-- " + name + " --\n" + content
		}
	}
	lines := append(text.Names(s.replies, words.Step), words.Line("model", "-on", "", "say", finalWords), "")
	lines = append(lines, text.Names(s.steps, words.Step)...)
	return head + strings.Join(append(lines, a.scenarioChecks(r)...), "\n") + "\n\n" + archive
}

func (a *attempt) scenarioChecks(r Result) []string {
	if r.Verdict == Unchecked {
		return []string{"skip " + script.Quote("unchecked: "+strings.Join(strings.Fields(text.Visible(r.Reason)), " "))}
	}
	pattern := func(line string) string {
		return strings.NewReplacer("⚠", "⚠.?", " ", `\s+`, anyValue, `\S+`).Replace(regexp.QuoteMeta(line))
	}
	lines, entries := []string{"", "transcript"}, a.stage.entries[a.stage.from:a.ended]
	for _, e := range entries {
		open := a.checker.vocabulary.variables.open(e.text)
		if slices.ContainsFunc(a.cues.items, func(it item) bool { return it.line == e.line && ellipsis().MatchString(it.text) }) {
			open = shape(e.text) // no run has shown whether the values that it leaves out are the same each time
		}
		if e.isOwn() && e.line != 0 && script.Printable(pattern(open)) {
			lines = append(lines, "stdout "+script.Quote(pattern(open)))
		}
	}
	lines = append(lines, text.Names(a.block.notes.checks, func(check script.Line) string { return check.Source })...)
	if r.Verdict == Contradicted && !a.failure.item.is(edge) {
		line := tidy(text.Visible(r.Text))
		has := len(texts(entries, func(e entry) bool { return strings.Contains(e.text, line) }))
		lines = append(lines, "# The transcript needs one more than there is.", fmt.Sprintf("stdout -count=%d %s", has+1, script.Quote(pattern(line))))
	}
	return lines
}
