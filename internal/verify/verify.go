// Package verify says which of a chapter's transcripts could really have happened.
//
// A transcript gives the user's lines, the model's calls and its prose. Those are played to the
// chapter's program, or to our agent, and each other line is looked for in what that prints.
// Latencies are unknown, so a search tries the ones that could make a difference.
//
// Transcripts are abridged by hand. So each thing that one leaves unknown is kept as a doubt, and
// a line that does not hold is a contradiction only if no doubt could explain it.
package verify

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopsim/internal/program"
	"loopsim/internal/text"
)

// Options say what the transcripts are checked against. The zero value is our agent, as it comes.
type Options struct {
	// Set holds KEY=VALUE settings. They win over a dialect's, and an annotation's win over them.
	Set []string
	// Program, if set, is checked in place of our agent.
	Program *program.Program
	// Update asks for the edits that put what the program prints into each transcript.
	Update bool
}

// HasTranscripts reports whether any block is a transcript by its form.
func (c *Chapter) HasTranscripts() bool {
	return slices.ContainsFunc(c.blocks, func(b *block) bool { return b.sure })
}

// Verify judges each block that may be a transcript. Its error says that the checks could not be made.
func (c *Chapter) Verify(ctx context.Context, o Options) (results []Result, err error) {
	j := &judge{Options: o, ctx: ctx, vocabulary: newVocabulary()}
	if o.Program != nil && len(c.blocks) > 0 {
		j.probe()
	}
	for _, b := range c.blocks {
		r, sum := j.result(b), sha256.Sum256([]byte(b.text))
		if j.err != nil {
			return nil, fmt.Errorf("%s:%d: %w", c.Path, b.fence, j.err)
		}
		r.File, r.Fence, r.Line, r.Digest = c.Path, b.fence, cmp.Or(r.Line, b.fence), fmt.Sprintf("%x", sum[:6])
		results = append(results, r)
	}
	return results, nil
}

// Verdict is what is known of a block.
type Verdict string

// The verdicts.
const (
	Verified     Verdict = "verified"
	Unchecked    Verdict = "unchecked"
	Contradicted Verdict = "contradicted"
	Skipped      Verdict = "skipped"      // by an annotation
	Unrecognised Verdict = "unrecognised" // as a transcript
)

// A Result is the verdict on one block. Its numbers are lines of the chapter.
type Result struct {
	File    string  `json:"file"`
	Verdict Verdict `json:"verdict"`
	// Line is the opening fence, or the line that is contradicted.
	Line  int `json:"line"`
	Fence int `json:"fence"`
	// Checked are the lines that held.
	Checked []int `json:"checked"`
	// Continues is the fence of the earlier block at which the conversation starts, if any.
	Continues int `json:"continues,omitempty"`
	// Remarks say what was supplied, and which calls got an error.
	Remarks []string `json:"remarks,omitempty"`

	// At is the line that did not hold, Text is that line, and Reason says what happens instead, or why that proves nothing.
	At     int    `json:"at,omitempty"`
	Text   string `json:"text,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Annotation would settle an unchecked transcript, once it is filled in.
	Annotation string `json:"annotation,omitempty"`

	// Digest changes with the block's text, and not with its place.
	Digest string `json:"-"`
	// Scenario is the text of a scenario that plays the transcript.
	Scenario string `json:"-"`
	// Edits are the changes that [Options.Update] has found for the chapter. The verdict is on the block as they leave it.
	Edits []Edit `json:"-"`
}

// result gives the verdict.
func (a *attempt) result(edits ...Edit) Result {
	r := Result{Verdict: Verified, Checked: append([]int{}, a.checker.checked...), Remarks: a.remarks, Edits: edits}
	if from := a.cues.items[0].block.fence; from != a.block.fence {
		r.Continues = from
	}
	why := doubt{why: "it has no line that the program printed, so there is nothing to check", hint: "await EVENT MATCH…"}
	isOpen := len(r.Checked) == 0
	if f := a.failure; f != nil {
		r.Verdict, r.Line, r.At, r.Reason = Contradicted, f.item.line, f.item.line, f.instead
		r.Text, _, _ = strings.Cut(f.item.text, "\n")
		why, isOpen = a.explanation()
	}
	if isOpen {
		r.Verdict, r.Line, r.Reason = Unchecked, a.block.fence, why.why
		if strings.Contains(why.hint, "\n") {
			r.Annotation = "<!-- loopsim:\n" + why.hint + "\n-->"
		} else if why.hint != "" {
			r.Annotation = "<!-- loopsim: " + why.hint + " -->"
		}
	}
	r.Scenario = a.scenarioText(r)
	return r
}

// String is the result as a compiler would print it, with the details indented below.
func (r Result) String() string {
	s, checked := fmt.Sprintf("%s:%d: %s", r.File, r.Line, r.Verdict), text.Count(len(r.Checked), "line")+" checked"
	s += map[Verdict]string{
		Verified:     ": " + checked + " (" + strings.Join(text.Names(r.Checked, strconv.Itoa), ", ") + ")",
		Contradicted: " after " + checked + ": " + text.Abridge(r.Text, 200),
		Unchecked:    " after " + checked,
	}[r.Verdict]
	detail := func(applies bool, format string, args ...any) {
		if applies {
			s += "\n" + text.Indent(fmt.Sprintf(format, args...), "    ")
		}
	}
	detail(r.Verdict == Unchecked && r.Text != "", "line %d: %s", r.At, text.Abridge(r.Text, 200))
	detail(r.Reason != "", "%s", r.Reason)
	detail(r.Annotation != "", "to settle it: %s", r.Annotation)
	detail(r.Continues != 0, "note: it goes on from line %d", r.Continues)
	detail(r.Remarks != nil, "note: %s", strings.Join(r.Remarks, "\nnote: "))
	return text.Visible(strings.TrimSpace(s))
}
