package verify

import (
	"slices"
	"strings"

	"loopsim/agent/event"
	"loopsim/internal/text"
)

// The limits on what a program prints in one attempt.
const mostEntries, longestLine = 100_000, 64 << 10

// An output is all that a program has printed, and all that has happened, in order.
type output struct {
	entries   []entry
	from      int      // the first entry of this run
	sent      []string // the results and notices that the model has been sent in this run
	asking    bool     // the program waits for the answer to a question
	delegated bool     // there has been a request of a sub-agent, or of some other side

	prompts []string
	scrub   func(string) string
	partial string   // a line that has no end yet
	unsaid  []string // the lines of the last reply that have not been printed
}

// An entry is a line of output, an event, or both.
type entry struct {
	text   string // after [tidy]
	raw    string
	event  event.Event
	also   event.Type // what else a dialect may claim of the event
	echo   bool       // of the model's prose, or of what has been supplied
	prompt bool       // the program has waited for input at its end
	line   int        // of the chapter that stands for it, or 0
}

// isOwn reports whether the entry is a line in the program's own words.
func (e entry) isOwn() bool { return e.text != "" && !e.echo }

// isFree reports whether it is such a line, and no line of the chapter stands for it.
func (e entry) isFree() bool { return e.isOwn() && e.line == 0 }

func (e entry) isQuestion() bool { return e.prompt && yesOrNo().MatchString(e.text) }

// texts are those of the entries that pass a test.
func texts(entries []entry, test func(entry) bool) (all []string) {
	for _, e := range entries {
		if test(e) {
			all = append(all, e.text)
		}
	}
	return all
}

// write takes what a program prints.
func (o *output) write(s string) {
	for line := range strings.Lines(s) {
		o.partial = text.Head(o.partial+line, longestLine)
		if strings.HasSuffix(line, "\n") {
			o.endLine(false)
		}
	}
}

// endLine drops the prompts that a pipe leaves at the start of a line. With waits, the line is itself a prompt.
func (o *output) endLine(waits bool) {
	line := strings.TrimRight(text.Plain(o.scrub(o.partial)), " \t\n")
	o.partial = ""
	for _, prompt := range o.prompts {
		for strings.HasPrefix(line+" ", prompt+" ") && !o.isUnsaid(tidy(line)) {
			line = strings.TrimPrefix(line[len(prompt):], " ")
		}
	}
	if tidy(line) != "" {
		o.add(entry{raw: line, prompt: waits})
	}
}

// expectProse takes the words of a reply, so that they are not taken for the program's when it prints them.
func (o *output) expectProse(said string) {
	lines := text.Names(strings.Split(text.Visible(said), "\n"), tidy)
	o.unsaid = slices.DeleteFunc(lines, func(line string) bool { return line == "" || line == ">" })
}

func (o *output) isUnsaid(line string) bool {
	return slices.ContainsFunc(o.unsaid[:min(len(o.unsaid), 1)], func(next string) bool {
		return line == next || letters(next) != "" && strings.Contains(letters(line), letters(next))
	})
}

func (o *output) add(e entry) {
	e.text = tidy(e.raw)
	e.echo = strings.Contains(e.text, fillerTool)
	if o.isUnsaid(e.text) {
		e.echo, o.unsaid = true, o.unsaid[1:]
	}
	if len(o.entries) < mostEntries {
		o.entries = append(o.entries, e)
	}
}

var bracketed = text.LazyRegexp(`\[[^\[\]]{4,600}\]`)

// quotable are the texts in brackets that the model has been sent.
func (o *output) quotable() (spans []string) {
	for _, sent := range o.sent {
		spans = append(spans, text.Names(bracketed().FindAllString(text.Visible(sent), 100), tidy)...)
	}
	return spans
}

// words are all the program's own, to the user or to the model.
func (o *output) words() []string { return append(texts(o.entries, entry.isOwn), o.quotable()...) }
