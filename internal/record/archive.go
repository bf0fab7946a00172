package record

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"loopsim/agent/event"
	"loopsim/internal/loop"
	"loopsim/internal/script"
	"loopsim/internal/text"
)

// Scenario is the recording so far. It replays at any point between two instants.
func (r *Recorder) Scenario() []byte {
	r.doubtAlterations()
	var b strings.Builder
	fmt.Fprintf(&b, "# Recorded by loopsim live, in format 2, on the model %s.\n", r.words.Comment(r.secrets.Hide(r.config.Model)))
	b.WriteString(r.files.omissions())
	if r.doubt < loop.Forever {
		b.WriteString("# A replay lacks something that this conversation had, so from that point on it does not check how commands end.\n")
	}
	b.WriteString(r.setLines())
	b.WriteString(r.dateLines())
	b.WriteString(r.files.preparations())
	listing := r.files.listing()
	if listing != "" {
		b.WriteString(r.words.Step(script.Step{Verb: script.Listing, Words: []string{listingName}}) + "\n")
		listing = "-- " + listingName + " --\n" + listing
	}
	b.WriteString("\n")
	for _, line := range r.script.lines {
		if s := line(); s != "" {
			b.WriteString(strings.TrimSuffix(s, "\n") + "\n")
		}
	}
	b.WriteString("\n")
	for _, t := range []event.Type{event.TurnStart, event.ModelRequest, event.Notice} {
		fmt.Fprintf(&b, "count %d %s\n", r.counts[t], t)
	}
	b.WriteString(r.files.members() + listing)
	return []byte(b.String())
}

func (r *Recorder) setLines() string {
	var lines string
	for _, pair := range r.config.Set {
		// More roots are this machine's, and a replay must not write there.
		if key, _, _ := strings.Cut(pair, "="); key == "sandbox.read" || key == "sandbox.write" || key == "sandbox.cache" {
			lines += "# Left out: the setting " + key + ".\n"
		} else {
			lines += r.words.Step(script.Step{Verb: script.Set, Words: []string{pair}}) + "\n"
		}
	}

	var longest time.Duration
	for _, c := range r.commands {
		longest = max(longest, c.length())
	}
	if longest > r.settings.ShellPatience/3 {
		lines += "# A replay waits in real time for a command that computes.\n" +
			"set shell.patience=" + (3 * longest).Round(time.Second).String() + "\n"
	}
	for _, stall := range []struct {
		key   string
		after time.Duration
	}{{"stall.prompt", r.settings.StallPrompt}, {"stall.quiet", r.settings.StallQuiet}} {
		lively := func(c *command) bool { return c.job != "" && c.printed && c.length() > stall.after }
		stalled := func(c *command) bool { return c.stalled }
		if stall.after > 0 && slices.ContainsFunc(r.commands, lively) && !slices.ContainsFunc(r.commands, stalled) {
			lines += "# No job stalled, but in a replay one may print all at once and then seem to.\nset " + stall.key + "=0s\n"
		}
	}
	return lines
}

// dateLines give the commands of a replay the date and the zone that the real ones had.
func (r *Recorder) dateLines() string {
	if !r.files.commands {
		return ""
	}
	start := r.clock.start
	lines := "set time.start=" + start.Truncate(time.Millisecond).Format(time.RFC3339Nano) + "\n"
	if name, east := start.Zone(); east != 0 { // POSIX counts hours to the west
		west := start.In(time.FixedZone("", -east)).Format("-07:00")
		lines += r.words.Line("env", "TZ=<"+name+">"+west) + "\n"
	}
	return lines
}

// omissions is a comment on each file that was needed and is not there.
func (f *files) omissions() string {
	const most = 20
	var lines string
	for _, o := range f.omitted[:min(most, len(f.omitted))] {
		lines += "# Left out: " + f.words.Comment(f.secrets.Hide(o.name)) + " (" + o.why + ").\n"
	}
	if more := len(f.omitted) - most; more > 0 {
		lines += "# Left out: " + text.Count(more, "more file") + ".\n"
	}
	return lines
}

// preparations are the lines that make what an archive cannot hold.
func (f *files) preparations() string {
	var b strings.Builder
	for _, k := range f.kept {
		name := f.words.Quote("./" + f.secrets.Hide(k.name))
		if k.link != "" {
			b.WriteString("symlink " + name + " -> " + f.words.Quote(f.secrets.Hide(k.link)) + "\n")
			continue
		}
		_, escaped := f.member(k)
		b.WriteString(script.Preparation(name, k.mode, escaped))
	}
	return b.String()
}

func (f *files) members() string {
	var b strings.Builder
	for _, k := range f.kept {
		if k.mode.IsRegular() {
			content, _ := f.member(k)
			b.WriteString("-- " + f.secrets.Hide(k.name) + " --\n" + content)
		}
	}
	return b.String()
}

// member is the file as the archive holds it. It is worked out again only after a new secret.
func (f *files) member(k *file) (content string, escaped bool) {
	if k.worded != f.secrets.Len()+1 {
		k.worded = f.secrets.Len() + 1
		k.content, k.escaped = f.words.File(f.secrets.Hide(string(k.data)))
	}
	return k.content, k.escaped
}
