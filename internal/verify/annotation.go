package verify

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"

	"loopsim/agent/event"
	"loopsim/fakemodel"
	"loopsim/internal/dialect"
	"loopsim/internal/program"
	"loopsim/internal/script"
	"loopsim/internal/text"
)

// notes are what the annotations of one transcript say.
type notes struct {
	line    int // of the first that says anything
	skip    bool
	set     []string
	files   []txtar.File
	omitted []script.Line // what the transcript leaves out, in order
	checks  []script.Line // for its end
}

// annotationVerbs leaves out testscript's own that write or run anything, which no sandbox confines.
var annotationVerbs = strings.Fields("skip dialect set user model interrupt promote eof takes advance await count exists grep")

// read takes in one annotation. A dialect holds for the rest of the chapter, so it goes to d.
func (n *notes) read(path string, p piece, d **dialect.Dialect) error {
	lines, files, err := script.Read(fmt.Sprintf("%s:%d", path, p.line), strings.TrimRight(strings.TrimLeft(p.text, " \t"), " \t"))
	if err != nil {
		return err
	}
	if len(files) > 0 {
		n.line, n.files = cmp.Or(n.line, p.line), append(n.files, files...)
	}
	for _, line := range lines {
		line.Number += p.line - 1
		switch name := strings.Join(line.Args, " "); {
		case line.Verb != "dialect" || line.Err != nil:
			n.line, err = cmp.Or(n.line, p.line), n.add(line)
		case filepath.Ext(name) == dialect.Ext:
			*d, err = dialect.Load(filepath.Join(filepath.Dir(path), name))
		default:
			*d, err = dialect.Named(name)
		}
		if err != nil {
			return fmt.Errorf("%s:%d: %w", path, line.Number, err)
		}
	}
	return nil
}

// add finds a slip in a line before anything runs, so that it is not taken for a fault of the transcript.
func (n *notes) add(line script.Line) (err error) {
	step, malformed := script.Parse(line, script.Folders{})
	switch verb := line.Verb; {
	case line.Err == nil && !slices.Contains(annotationVerbs, verb):
		return fmt.Errorf("%w. An annotation takes only these: %s", text.Unknown("verb", verb, annotationVerbs), strings.Join(annotationVerbs, ", "))
	case line.Conditions != nil || line.Negated && !line.IsBuiltinCheck():
		return errors.New("in an annotation no line has a condition, and only exists and grep can be negated")
	case verb == "skip":
		n.skip, malformed = true, nil
	case verb == "exists" && len(line.Args) > 0:
		n.checks, malformed = append(n.checks, line), nil
	case verb == "grep" && len(line.Args) == 2:
		n.checks = append(n.checks, line)
		_, malformed = script.CompileRegexp("(?m)", line.Args[0])
	case line.IsBuiltinCheck():
		return errors.New("usage: exists FILE…, or grep REGEXP FILE")
	case line.Is(script.Set):
		n.set, err = append(n.set, line.Args...), dialect.CheckSettings(line.Args)
	case line.Is(script.Await, script.Count):
		n.checks = append(n.checks, line)
		_, err = event.ParsePattern(string(step.Event), step.Words...)
	case line.Is(script.Model):
		n.omitted, err = append(n.omitted, line), new(fakemodel.Script).Add("", step.Words)
	default:
		n.omitted = append(n.omitted, line)
	}
	return cmp.Or(line.Vet(), malformed, err)
}

// assert makes an annotation's checks. An await looks from the block's first event on.
func (a *attempt) assert(lines []script.Line) {
	s := a.stage
	s.standing = true
	s.Rewind(s.firstEvent)
	for _, line := range lines {
		err := s.check(line)
		if s.sync(); err == nil {
			a.checker.credit(line.Number)
			continue
		}
		a.failure = &failure{item: item{line: line.Number, text: line.Source}, instead: err.Error()}
		if line.Verb == "exists" && !line.Negated && s.files[line.Args[0]] != (fixture{}) { // no omitted call was needed to make it
			a.failure.needs = decisive
		}
		if errors.Is(err, program.ErrUnobservable) || s.err != nil {
			a.doubt(decisive, "skip", "%v", err)
		}
		return
	}
}

// parse expands a line's variables. Of testscript's own checks it gives only the words.
func (s *stage) parse(line script.Line) script.Step {
	variables := s.folders.Variables()
	line, err := line.Expand(func(name string) (string, bool) { return variables[name], variables[name] != "" })
	step := script.Step{Words: line.Args}
	if err == nil && !line.IsBuiltinCheck() {
		step, err = script.Parse(line, s.folders.Folders)
	}
	s.stop(err)
	return step
}

// check makes an await or a count. Or it is testscript's exists or grep, kept within the run's folders.
func (s *stage) check(line script.Line) error {
	step, pattern, want := s.parse(line), "", "exist"
	switch {
	case s.err != nil:
		return s.err
	case line.Verb == "grep":
		step.Words, pattern, want = step.Words[1:], step.Words[0], "match "+step.Words[0]
	case step.Verb == script.Await && s.Agent == nil: // a program's timers may go on for ever
		step.Words = append(step.Words, fmt.Sprint("at<=", s.Now()+horizon))
		fallthrough
	case line.Verb != "exists":
		return s.Do(step, "")
	}
	for _, name := range step.Words {
		content, exists := s.folders.ReadFile(name)
		switch matches, err := regexp.MatchString("(?m)"+pattern, content); {
		case err != nil:
			return err
		case !exists && line.Verb == "grep":
			return fmt.Errorf("there is no file %s", s.scrub(name))
		case exists && matches && line.Negated:
			return fmt.Errorf("%s does %s", s.scrub(name), want)
		case (!exists || !matches) && !line.Negated:
			return fmt.Errorf("%s does not %s", s.scrub(name), want)
		}
	}
	return nil
}
