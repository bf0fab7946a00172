package verify

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"loopsim/agent/event"
	"loopsim/internal/dialect"
)

// A checker looks for a transcript's lines, in their order, in what a program has printed and sent.
type checker struct {
	*output
	vocabulary *vocabulary
	ours       bool // the program is our agent
	dialect    *dialect.Dialect

	began   int      // the first entry of the block
	floor   int      // no line can match an entry before this
	checked []int    // the lines of the block that have held
	guesses []string // the output that only matched if some of its values differ from run to run
}

// standsIn reports whether our agent plays a transcript that is in another program's words.
func (c *checker) standsIn() bool { return c.ours && !c.dialect.Native }

// translates reports whether only the dialect can say what an item stands for.
func (c *checker) translates(it item) bool {
	return c.ours && !it.match.Native() && (it.match.Text != "" || it.match.Role != "" && c.standsIn())
}

// find reports whether an item holds, and then counts it as checked.
func (c *checker) find(it item) bool {
	switch {
	case it.is(prose):
		return c.findProse(it)
	case it.is(quote):
		return c.findQuote(it)
	case c.translates(it):
		return c.findClaim(it)
	}
	// A line in brackets may also be a quotation that stands alone.
	return c.findLine(it) || it.is(printed) && it.match.Role == "" && len(it.text) >= 10 && c.wasSent(it.text) && c.credit(it.line)
}

func (c *checker) findLine(it item) bool {
	written, from := asWritten(it.text), c.floor
	if c.asking && it.match.Role == dialect.Answer { // other lines may have been typed since it was asked
		from = c.began
	}
	for i := from; i < len(c.entries); i++ {
		joined := ""
		for j := i; j < len(c.entries) && j <= i+it.last-it.line && c.entries[j].isFree(); j++ {
			joined = trim(joined + " " + c.entries[j].text)
			if c.agrees(written, joined) {
				c.take(it, i, j)
				return c.credit(it.line)
			}
		}
	}
	return false
}

// holdsAnywhere reports whether an item would hold, if the order of the block's lines did not count.
func (c *checker) holdsAnywhere(it item) bool {
	other := checker{output: &output{entries: slices.Clone(c.entries[c.began:])}, vocabulary: c.vocabulary}
	return other.find(it)
}

// agrees compares a line with the output. Any value may differ in a line that only one run has printed.
func (c *checker) agrees(written, output string) bool {
	variables := c.vocabulary.variables
	if agree(written, output) || agree(written, variables.open(output)) {
		return true
	}
	if _, known := variables[slot{shape(output), 0}]; known || !agree(written, shape(output)) {
		return false
	}
	c.guesses = append(c.guesses, output)
	return true
}

// take gives some entries to an item, and passes over those before them.
func (c *checker) take(it item, first, last int) {
	for i := first; i <= last; i++ {
		c.entries[i].line = it.line
	}
	if !c.delegated || !it.is(printed) { // the lines of sub-agents that work side by side come in any order
		c.floor = max(c.floor, last+1)
	}
}

// markInput places an input of the user's. What the transcript shows after it must be printed after it.
func (c *checker) markInput(it item) {
	c.endLine(true)
	c.add(entry{line: it.line})
	c.floor = len(c.entries)
}

// credit notes a line that has held.
func (c *checker) credit(line int) bool {
	if !slices.Contains(c.checked, line) {
		c.checked = append(c.checked, line)
	}
	return true
}

// findProse looks for the start of a reply.
func (c *checker) findProse(it item) bool {
	const enough = 12 // letters to know it by, however the program lays it out
	first, _, _ := strings.Cut(it.text, "\n")
	want := []rune(letters(first))
	want = want[:min(len(want), enough)]
	for i := c.floor; i < len(c.entries); i++ {
		if e := c.entries[i]; e.line == 0 && (e.echo || len(want) == enough) && strings.Contains(letters(e.text), string(want)) {
			c.take(it, i, i)
			return true
		}
	}
	return len(want) == 0
}

// findClaim looks for the event that the dialect gives for a line.
func (c *checker) findClaim(it item) bool {
	asks := it.match.Role == dialect.Question
	if it.is(printed) && !it.match.HasClaim() && !asks {
		return true // it says nothing that our agent could bear out
	}
	_, more, _ := strings.Cut(it.text, "\n")
	command := trim(it.match.Rest + "\n" + more)
	isAsked := func(e entry) bool {
		return e.event.Type == event.Ask && agree(asWritten(command), tidy(e.event.Command))
	}
	for i := c.floor; i < len(c.entries); i++ {
		switch e := c.entries[i]; {
		case e.line != 0:
		case it.is(call) && e.event.Type == event.ToolCall && e.event.Tool == it.call.Tool:
			c.take(it, i, i)
			return true // but its words are not checked
		case asks && isAsked(e), e.bearsOut(it.match):
			c.take(it, i, i)
			return c.credit(it.line)
		}
	}
	// The other program's gate may be stricter than ours, and ask about a call that has gone through here.
	if !asks || c.asking || c.dialect.Allows(command) || slices.ContainsFunc(c.entries[c.began:], isAsked) {
		return false
	}
	return slices.ContainsFunc(c.entries[c.began:], func(e entry) bool {
		return e.event.Type == event.ToolCall && agree(asWritten(command), tidy(gjson.Get(e.event.Args, "command").Str))
	})
}

func (e entry) bearsOut(m dialect.Match) bool {
	if !m.HasClaim() || !dialect.IsEvent(m.Type()) {
		return m.Claims(e.also)
	}
	pattern, err := m.Pattern()
	return err == nil && pattern.Matches(&e.event)
}

// findQuote looks for a quotation in what the model has been sent. One that is like nothing there is just the model's words.
func (c *checker) findQuote(it item) bool {
	if c.translates(it) {
		return slices.ContainsFunc(c.entries[c.from:], func(e entry) bool { return e.bearsOut(it.match) }) && c.credit(it.line)
	}
	if c.wasSent(it.text) {
		return c.credit(it.line)
	}
	near, _ := nearest(asWritten(it.text), c.words(), nearlyTheSame)
	return it.unsure && (near == "" || c.standsIn() || agree(asWritten(it.text), near))
}

// wasSent allows for a quotation that is closed early, after a whole sentence, and for brackets around a whole result.
func (c *checker) wasSent(quoted string) bool {
	written := asWritten(quoted)
	if open, closed := strings.CutSuffix(written, "]"); !closed || strings.HasSuffix(open, ".") || strings.HasSuffix(open, "。") {
		written = open + anyText
	}
	quoted = tidy(unwrap(quoted))
	return slices.ContainsFunc(c.sent, func(sent string) bool { return strings.Contains(tidy(sent), quoted) || "["+tidy(sent)+"]" == quoted }) ||
		slices.ContainsFunc(c.quotable(), func(span string) bool { return c.agrees(written, span) })
}

// isAbridged reports whether the block has passed over a line since its first request, other than the one before a question.
func (c *checker) isAbridged() bool {
	shown := c.entries[c.began:max(c.floor, c.began)]
	first := slices.IndexFunc(shown, func(e entry) bool { return e.event.Type == event.ModelRequest })
	passed := texts(shown[first+1:], func(e entry) bool { return e.isFree() && !e.prompt })
	asked := texts(shown[first+1:], func(e entry) bool { return e.isFree() && e.isQuestion() })
	return first >= 0 && len(passed) > len(asked)
}
