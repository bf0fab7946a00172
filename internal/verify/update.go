package verify

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"loopsim/agent/event"
	"loopsim/internal/dialect"
	"loopsim/internal/gate"
	"loopsim/internal/text"
)

// An Edit gives a block new lines.
type Edit struct {
	Fence    int
	Old, New []string
}

// update mends each line of the program's that does not hold, and then adds those that are missing.
// It leaves a block alone unless that makes it verified, or if our agent only stands in for its program.
func (j *judge) update(first *attempt) (*attempt, []Edit) {
	b, a := *first.block, first
	old := strings.Split(strings.TrimSuffix(b.text, "\n"), "\n")
	lines := slices.Clone(old)
	for complete, tries := false, 2*len(lines); a.failure != nil || !complete || j.err != nil; tries-- {
		switch {
		case !j.Update, j.err != nil, a.checker.standsIn(), tries < 0:
			return first, nil
		case a.lacksFile():
			first.remark("it was not updated, since a command does not find a file or a program. An annotation can give that")
			return first, nil
		case a.failure == nil || a.failure.unasked:
			lines, complete = a.completed(lines, b.fence+1), true
		case a.canMend():
			lines = a.mended(lines, b.fence+1)
		default:
			return first, nil
		}
		b.text = strings.Join(lines, "\n") + "\n"
		a = j.judge(new(b))
	}
	if slices.Equal(old, lines) {
		return a, nil
	}
	return a, []Edit{{Fence: b.fence, Old: old, New: lines}}
}

// lacksFile reports whether a call has failed here for want of something that the author has.
func (a *attempt) lacksFile() bool {
	return slices.ContainsFunc(a.doubts, func(d doubt) bool { return d.command != 0 }) &&
		slices.ContainsFunc(a.stage.entries[a.checker.began:], func(e entry) bool {
			return (e.event.Type == event.ToolResult || e.event.Type == event.Notice) && notFound().MatchString(e.event.Text)
		})
}

// canMend reports whether the line that does not hold is the program's, and this play's output may replace the author's.
func (a *attempt) canMend() bool {
	f := a.failure
	_, explained := a.explanation()
	isOtherRun := a.errors > 0 || slices.ContainsFunc(a.doubts, func(d doubt) bool { return d.weight > slight || d.command != 0 })
	return (f.item.is(printed) || f.item.is(call) && f.near != "") && (!explained || f.near != "" && !isOtherRun)
}

// mended puts what the program prints in place of a line, or drops it. What shares its line, such as an answer, stays.
func (a *attempt) mended(lines []string, firstLine int) []string {
	it, entries := a.failure.item, a.stage.entries
	from, to := it.line-firstLine, it.last-firstLine+1
	start, _, _ := strings.Cut(it.text, "\n")
	before, after, _ := strings.Cut(lines[from], start)
	switch near := slices.IndexFunc(entries, func(e entry) bool { return e.isOwn() && e.text == a.failure.near }); {
	case near >= 0:
		return slices.Replace(lines, from, to, before+entries[near].raw+after)
	case trim(after) != "" && it.match.Role == dialect.Answer && !gate.IsAnswer(trim(after)):
		return slices.Replace(lines, from, to, before+trim(after))
	}
	return slices.Delete(lines, from, to)
}

// completed adds each line of the program's own that the block lacks, except where a cut stands for it.
// It works from the end, so that each goes before the next line that the block has.
func (a *attempt) completed(lines []string, firstLine int) []string {
	entries, items := a.stage.entries[a.checker.began:a.ended], a.cues.items
	next, at := len(items), len(lines)
	for i, e := range slices.Backward(entries) {
		if e.line != 0 {
			next = slices.IndexFunc(items, func(it item) bool { return it.line == e.line })
			at = e.line - firstLine
		}
		switch following := a.cues.item(next); {
		case !e.isFree() || a.cues.item(next-1).is(cut):
		case !e.prompt:
			lines = slices.Insert(lines, at, e.raw)
		case e.isQuestion() && following.is(typed) && entries[i+1].line == following.line: // an answer that is written as an input
			lines[at] = e.raw + " " + following.text
		case e.isQuestion():
			lines = slices.Insert(lines, at, e.raw+" y")
		}
	}
	return lines
}

// Apply makes the edits, which are in the order of their blocks, in a chapter's file. All else stays byte for byte.
// A new line gets the indentation and the line end of its block.
func Apply(file []byte, edits []Edit) ([]byte, error) {
	lines := slices.Collect(strings.Lines(string(file)))
	for _, edit := range slices.Backward(edits) {
		old := lines[min(edit.Fence, len(lines)):min(edit.Fence+len(edit.Old), len(lines))]
		if !utf8.Valid(file) || !slices.EqualFunc(old, text.Names(edit.Old, trim), strings.Contains) {
			return nil, errors.New("it has changed since it was read, or is not in UTF-8")
		}
		fence := strings.TrimPrefix(lines[edit.Fence-1], "\uFEFF")
		margin := notMargin().ReplaceAllString(fence[:max(strings.IndexAny(fence, "`~"), 0)], " ")
		lines = slices.Replace(lines, edit.Fence, edit.Fence+len(old), text.Names(edit.New, func(line string) string {
			if i := slices.Index(edit.Old, line); i >= 0 && strings.HasSuffix(old[i], "\n") {
				return old[i]
			}
			return margin + line + fence[len(strings.TrimRight(fence, "\r\n")):]
		})...)
	}
	return []byte(strings.Join(lines, "")), nil
}
