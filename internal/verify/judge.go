package verify

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"loopsim/internal/script"
	"loopsim/internal/text"
)

// The search for one block tries so many plays in all, and so many of the latest choices before a line that does not hold.
const mostPlays, latestPoints = 300, 16

// A judge finds the verdicts of one chapter, and learns its program on the way.
type judge struct {
	Options
	ctx context.Context
	err error // why the checks cannot be made; once it is set, nothing more is played

	needsPrompt bool // the program ends at once without an argument
	vocabulary  *vocabulary
	earlier     []*attempt // the best, of each transcript so far; nil if it is skipped

	block *block // the present one
	own   []item // of that, as it is read now
	plays int    // of that
}

// probe starts the program once, to see how it takes its input.
func (j *judge) probe() {
	if j.needsPrompt = j.Program.TakesPrompt(); j.needsPrompt {
		return
	}
	s := &stage{ctx: j.ctx}
	j.err = s.use(func() error {
		s.stop(s.start(new(*j.Program), j.Set))
		s.do(script.Step{Verb: script.Advance, Duration: time.Second}) // to show its prompt, or to end
		if prompt := tidy(text.Plain(s.partial)); prompt != "" && prompt != ">" && !j.Program.Terminal {
			j.vocabulary.prompts = []string{prompt, ">"}
		}
		j.needsPrompt = s.exit != nil
		return s.err
	})
}

func (j *judge) result(b *block) Result {
	switch {
	case b.notes.skip:
		j.earlier = append(j.earlier, nil)
		return Result{Verdict: Skipped}
	case !b.sure && j.Program == nil:
		return Result{Verdict: Unrecognised}
	}
	a := j.judge(b)
	isSlip := a.failure != nil && a.failure.near != "" && a.failure.item.is(printed)
	isNew := j.Update && has(a.own, typed)
	if j.err != nil || !b.sure && len(a.checker.checked) == 0 && !isSlip && !isNew {
		return Result{Verdict: Unrecognised}
	}
	a, edits := j.update(a)
	j.earlier = append(j.earlier, a)
	return a.result(edits...)
}

// judge plays a block until each line is known to be the program's or the model's.
func (j *judge) judge(b *block) (a *attempt) {
	isSame := func(a, b item) bool { return a.kind == b.kind && a.text == b.text }
	j.block, j.own = b, b.read(j.vocabulary)
	for a == nil || !slices.EqualFunc(j.own, a.own, isSame) {
		j.plays = 0
		a = j.bestOf(j.openings(b, j.own))
		j.own = b.read(j.vocabulary)
	}
	if n := len(j.earlier); n > 0 && !has(j.own, start) && a.cues.at < len(a.cues.items) {
		if last := j.earlier[n-1]; last == nil || last.failure != nil && last.result().Verdict == Unchecked {
			a.doubt(slight, "skip", "it may go on from the transcript before it, which could not be played")
		}
	}
	return a
}

// bestOf tries some plans, and searches on from the two that get furthest.
func (j *judge) bestOf(plans []plan) *attempt {
	var all []*attempt
	for _, pl := range plans {
		a := j.try(pl)
		isNoTranscript := !j.block.sure && len(a.checker.checked) == 0 && !has(j.own, printed)
		if a.failure == nil && a.errors == 0 || isNoTranscript {
			return a
		}
		all = append(all, a)
	}
	// A slip, where the program prints all but the very line that does not hold, shows that this is the author's run.
	slip := func(a *attempt) int { return int(max(cmp.Or(a.failure, &failure{}).needs, strong)) }
	better := func(a, b *attempt) int { return cmp.Or(b.reach()-a.reach(), slip(b)-slip(a), a.errors-b.errors) }
	slices.SortStableFunc(all, better)
	all[0] = j.search(all[0])
	if all[0].failure != nil && len(all) > 1 {
		all[1] = j.search(all[1])
	}
	return slices.MinFunc(all, better)
}

// search changes one choice at a time, the latest first, and goes on from each change that gets further.
func (j *judge) search(a *attempt) *attempt {
	if a.failure == nil || a.failure.unasked {
		return a
	}
	with := func(at point, choice int) *attempt {
		choices := maps.Clone(a.chooser.choices)
		choices[at] = choice
		return j.try(plan{a.cues.items, choices})
	}
	slow := with(everyDelay, untilNews) // if that brings nothing, no single delay is worth a run
	timely := slow.chooser.timely || !slices.Equal(text.Names(slow.stage.words(), shape), text.Names(a.stage.words(), shape))
	points := a.chooser.passed
	for _, at := range slices.Backward(points[max(len(points)-latestPoints, 0):]) {
		for choice := range at.ways {
			if choice == a.chooser.choices[at] || at.ways == delays && !timely {
				continue
			}
			if j.plays > mostPlays {
				a.doubt(decisive, "advance DURATION", "none of the %d timings that were tried bears it out, and there are more", mostPlays)
				return a
			}
			if next := with(at, choice); next.reach() > a.reach() {
				return j.search(next)
			}
		}
	}
	return a
}

// reach orders attempts by how near they got to the end. Past the last item, each check of an annotation counts.
func (a *attempt) reach() int {
	switch left := len(a.cues.items) - a.cues.at; {
	case a.failure == nil:
		return math.MaxInt32
	case left > 0:
		return -left
	}
	return len(a.checker.checked)
}

// try plays a plan. Where a line's values are not the program's, a twin run tells which of them differ from run to run.
func (j *judge) try(pl plan) *attempt {
	for {
		j.plays++
		a := j.play(pl, false)
		j.vocabulary.learn(a)
		if len(a.checker.guesses) == 0 {
			return a
		}
		j.vocabulary.variables.learn(a.stage.words(), j.play(pl, true).stage.words())
		j.vocabulary.variables.learn(a.checker.guesses, nil) // so that none is guessed at again
	}
}

// A vocabulary is what has been learnt of how a program speaks.
type vocabulary struct {
	prompts   []string // that it shows when it waits for a line
	variables variables
	shapes    map[string]bool // of the lines that it has printed
	lines     []string        // one of each shape
}

func newVocabulary() *vocabulary {
	return &vocabulary{prompts: []string{">"}, variables: variables{}, shapes: map[string]bool{}}
}

func (v *vocabulary) learn(a *attempt) {
	const mostLines = 1000
	commands := text.Names(a.called, func(it item) string { return gjson.Get(it.call.Args, "command").Str })
	repeated := text.Names(strings.Split(strings.Join(commands, "\n"), "\n"), tidy) // in a question
	for _, line := range texts(a.stage.entries, entry.isOwn) {
		if s := shape(line); !v.shapes[s] && !slices.Contains(repeated, line) && len(v.lines) < mostLines {
			v.shapes[s], v.lines = true, append(v.lines, line)
		}
	}
}

// prints reports whether the program has printed nearly this line.
// It must also begin nearly so, since the model may repeat a command that a line ends with.
func (v *vocabulary) prints(line string) bool {
	line = tidy(text.Visible(line))
	head := func(s string) string { return fmt.Sprintf("%.12s", s) }
	return len(letters(line)) >= 4 && slices.ContainsFunc(v.lines, func(own string) bool {
		return likeness(head(line), head(own)) >= alike && likeness(line, own) >= nearlyTheSame
	})
}
