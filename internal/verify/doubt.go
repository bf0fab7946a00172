package verify

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"loopsim/agent/event"
	"loopsim/internal/dialect"
	"loopsim/internal/gate"
	"loopsim/internal/program"
	"loopsim/internal/text"
)

// A doubt is something that a transcript leaves unknown.
type doubt struct {
	weight weight
	why    string
	hint   string // the lines of an annotation that would settle it
	// command is the line of the command that it is about, if any. Such a doubt counts from there on, also in later blocks.
	command int
}

type weight int

const (
	slight   weight = iota
	strong          // the play is known to differ from the author's run
	decisive        // it explains the line that does not hold, whatever that is
)

const hintCall = "model call TOOL 'JSON'"

func fileHint(name string) string { return "-- " + text.Visible(name) + " --\nCONTENT" }

func (a *attempt) doubt(w weight, hint, format string, args ...any) {
	a.doubts = append(a.doubts, doubt{weight: w, why: fmt.Sprintf(format, args...), hint: hint})
}

// explanation is the heaviest doubt that explains the failure. Without one, the transcript is contradicted.
func (a *attempt) explanation() (best doubt, found bool) {
	f := a.failure
	for _, d := range a.doubts {
		if d.weight >= f.needs && (d.command <= f.item.line || f.item.is(edge)) && (!found || d.weight > best.weight) {
			best, found = d, true
		}
	}
	return best, found
}

// excuse is why a line may be true although it does not hold, whatever else the transcript shows.
func (a *attempt) excuse(f *failure) (why, hint string) {
	s, c, it := a.stage, a.checker, f.item
	pair := []item{a.cues.item(a.cues.at - 1), it}
	head, _, _ := strings.Cut(tidy(it.text), "(")
	switch {
	case s.neverAsked():
		return "the program ends before its first request. " + s.Waiting(), "skip"
	case errors.Is(s.err, program.ErrExited), errors.Is(s.err, program.ErrRefused):
		f.instead = s.err.Error()
	case s.err != nil:
		return "it could not be played: " + s.err.Error(), "skip"
	case it.is(call, prose) && a.cues.at >= a.cues.spoken && f.needs == slight:
		return "nothing that is shown sets off this reply", "user 'TEXT'"
	case !c.ours && has(pair, prose) && has(pair, printed) && c.holdsAnywhere(it):
		return "the program prints the reply and its own line in the other order. A log of two streams may have swapped them", "skip"
	case it.is(printed, call) && s.jobs > 1 && c.holdsAnywhere(it):
		return "the program prints it elsewhere, and with several jobs not every timing is tried", "advance DURATION"
	case s.delegated && strings.Contains(it.text, " | "):
		return "it is a sub-agent's, which is not played", "skip"
	case strings.Contains(it.text, "goal") && strings.Contains(a.block.text, "budget") && f.needs < decisive:
		return "it depends on how many tokens the model used", "skip"
	case it.is(call) && (it.unsure || it.abridged && strings.HasPrefix(f.near, head+"(")):
		return "the program prints no such line for a call", "skip"
	case it.is(printed) && it.unsure && f.near == "":
		return "the program prints nothing like it, but it may be the model's", "skip"
	case it.match.Role == dialect.Maybe && f.needs == slight:
		causes := map[event.Type]string{dialect.MidturnLine: "user 'TEXT'", event.TurnEnd: "interrupt"}
		return "the transcript does not show its cause", cmp.Or(causes[it.match.Type()], "skip")
	case c.ours && it.is(printed) && it.match.Role == "" && f.needs == slight && (f.near == "" || c.standsIn()):
		return "our agent prints nothing like it, and the dialect " + c.dialect.Name + " does not know it. Name the program with --agent", ""
	}
	return "", ""
}

var (
	// A program does not say which of its results are errors, so they are known by their words.
	saysError = text.LazyRegexp(`(?i)^\W{0,3}(error|错误|失败|unknown tool)`)
	exitCode  = text.LazyRegexp(`\[exit (status|code) [1-9]\d*\]\s*$`)
	notFound  = text.LazyRegexp(`(?i)not found|no such file|does not exist`)
	offline   = text.LazyRegexp(`(?i)network is unreachable|could not resolve|name resolution|dial tcp|getaddrinfo|fetch failed`)

	shells = strings.Fields("sh bash dash zsh .")
	// instant are the programs that do the same on any machine, in no time or on virtual time.
	instant = strings.Fields("echo printf sleep read exit true false : pwd trap wait set break continue shift return seq date touch mkdir cat")
	// forHours is a sleep that may outlast the [horizon].
	forHours = text.LazyRegexp(`\bsleep (\d+[hd]|[6-9]\dm|\d{3,}m|39\d\d|[4-9]\d{3}|\d{5})`)
	byChance = text.LazyRegexp(`RANDOM|\[\[|(?m)[\s<>"'=](/[a-ce-z]|~|\.\./).*(&&|\|\|)`)
)

func isError(result event.Event) bool {
	if result.Outside {
		return saysError().MatchString(result.Text) || exitCode().MatchString(result.Text)
	}
	return result.Status == event.Error
}

// doubtCalls remarks on each of the block's calls that got an error.
func (a *attempt) doubtCalls() {
	lines, called := map[int]int{}, a.called // by the number of the call
	for _, entry := range a.stage.entries[a.checker.began:] {
		switch e := entry.event; {
		case e.Agent != event.Main:
		case e.Type == event.ToolCall && len(called) > 0 && e.Args == a.stage.scrub(called[0].call.Args):
			lines[e.Call], called = called[0].line, called[1:]
		case e.Type == event.ToolResult && lines[e.Call] != 0 && isError(e):
			a.doubtCall(lines[e.Call], tidy(e.Text))
		}
	}
}

func (a *attempt) doubtCall(line int, result string) {
	a.errors++
	code := exitCode().FindString(result)
	gist := tidy(text.Abridge(strings.TrimSuffix(result, code), 120) + " " + code)
	a.remark("the call at line %d got an error: %s", line, gist)
	switch {
	case notFound().MatchString(gist):
		a.doubt(slight, fileHint("NAME"), "the call at line %d got an error here: %s", line, gist)
	case !a.checker.ours && code == "", strings.Contains(gist, "unknown argument"):
		a.doubt(slight, "skip", "the call at line %d got an error here: %s", line, gist)
	}
}

// doubtRun notes what else may have gone otherwise for the author.
func (a *attempt) doubtRun() {
	s, cues, notes := a.stage, a.cues, a.block.notes
	woke := map[time.Duration]bool{}
	for _, e := range s.entries[a.checker.began:] {
		switch {
		case offline().MatchString(e.text), e.event.Type == event.ToolResult && offline().MatchString(e.event.Text):
			a.doubt(strong, "skip", "a call needs the network, which the sandbox does not have")
		case e.event.Type != event.JobExit && e.event.Type != event.JobStall && e.event.Type != event.Wakeup:
		case woke[e.event.At]:
			a.doubt(strong, "skip", "two things are due in one instant, and in real time either may come first")
		default:
			woke[e.event.At] = true
		}
	}
	if s.exit != nil && s.exit.Code != 0 {
		a.remark("the program ended with code %d", s.exit.Code)
	}
	if a.checker.standsIn() {
		a.remark("our agent stood in for the program, so only the key phrases of the dialect %s were checked", a.block.dialect.Name)
	}
	if s.delegated {
		a.doubt(strong, "skip", "a sub-agent or a side request is not played, and gets a reply that ends it")
	}
	first := slices.IndexFunc(a.own, func(it item) bool { return it.is(typed, start, call, prose) && !it.unshown })
	if (first < 0 || !a.own[first].is(typed, start)) && len(notes.omitted) == 0 && cues.at < len(cues.items) {
		a.doubt(slight, "user 'TEXT'\n"+hintCall, "the transcript does not show how its conversation begins")
	}
	// A transcript that shows every other line of the program's would show a question too.
	if a.failure == nil && a.unasked != 0 && !a.checker.isAbridged() && len(a.checker.checked) > len(a.called) {
		a.failure = &failure{item: item{line: a.unasked}, unasked: true}
		a.doubt(decisive, "user y", "the program asks a question before line %d, and the transcript shows no answer", a.unasked)
	}
}

// inexact says why a command may have gone otherwise for its author, and which annotation would settle that.
// Both are empty if it goes the same way everywhere. read returns a file of the working directory.
func inexact(command string, read func(name string) (string, bool)) (why, hint string) {
	const mostScripts = 20 // that are looked into
	scripts := []string{command}
	for i := 0; i < len(scripts); i++ {
		calls, whole := gate.Calls(scripts[i])
		switch {
		case i == mostScripts:
			return "is too large to judge", "skip"
		case forHours().MatchString(scripts[i]):
			return "takes longer than a line is awaited", "skip"
		case !whole || byChance().MatchString(scripts[i]):
			return "depends on its shell, on chance or on files outside its folder", "skip"
		}
		for _, words := range calls {
			file := "bin/" + filepath.Base(words[0])
			why := "may take time, or end otherwise, on the author's machine. A script in bin/ can stand in for a program"
			switch {
			case len(words) > 1 && (slices.Contains(shells, words[0]) || words[0] == "cat"):
				file, why = words[1], "needs "+words[1]+", which the chapter does not write"
			case strings.Contains(words[0], "/") && filepath.IsLocal(words[0]):
				file, why = words[0], "needs "+words[0]+", which the chapter does not write"
			case slices.Contains(instant, words[0]):
				continue
			}
			content, exists := read(file)
			if !exists {
				return why, fileHint(filepath.Clean(file))
			}
			if words[0] != "cat" {
				scripts = append(scripts, content)
			}
		}
	}
	return "", ""
}
