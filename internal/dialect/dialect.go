// Package dialect knows how programs word what they print.
//
// A [Dialect] is data: the short key phrases by which a program's lines are
// recognised, what each of them claims in terms of events, and the settings under
// which our agent behaves like that program. docs/verify.md describes the format.
package dialect

import (
	"embed"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"loopsim/agent/settings"
	"loopsim/internal/script"
	"loopsim/internal/text"
)

// Ext is how the name of a dialect's file ends.
const Ext = ".dialect"

const mostPhrases = 1000

// A Dialect describes one program. It does not change once it is read.
type Dialect struct {
	Name string
	// Set holds KEY=VALUE settings, none of which loosens the sandbox.
	Set []string
	// Native says that the program is loopsim, so that its gate and its tools are exactly ours.
	Native bool
	// Tools are those that work like ours of the same name. Nil means all.
	Tools []string
	// Allow is how the commands start that run without a question. Nil means that this is unknown.
	Allow []string
	// Omitted are the words by which an author's remark says that lines are left out.
	Omitted []string

	phrases []*phrase
}

//go:embed *.dialect
var files embed.FS

// Builtin returns our own English, then the course's Chinese.
func Builtin() []*Dialect { return slices.Clone(builtin()) }

var builtin = sync.OnceValue(func() (all []*Dialect) {
	for _, name := range []string{"english", "chinese"} {
		source, _ := files.ReadFile(name + Ext) // embedded
		d, err := parse(name+Ext, string(source), nil)
		if err != nil {
			panic(err)
		}
		all = append(all, d)
	}
	return all
})

// Load returns the built-in dialect of that name, or reads the file at that path.
func Load(name string) (*Dialect, error) {
	if !strings.ContainsAny(name, "./") {
		return Named(name)
	}
	source, err := text.ReadFile(name)
	if err != nil {
		return nil, err
	}
	return Parse(name, source)
}

// Named returns a built-in dialect.
func Named(name string) (*Dialect, error) { return find(name, builtin()) }

// Parse reads a dialect's text.
func Parse(path, source string) (*Dialect, error) { return parse(path, source, builtin()) }

func find(name string, among []*Dialect) (*Dialect, error) {
	names := text.Names(among, func(d *Dialect) string { return d.Name })
	if i := slices.Index(names, name); i >= 0 {
		return among[i], nil
	}
	return nil, fmt.Errorf("%w. For a dialect of your own, give the path of its file, which ends in %s", text.Unknown("dialect", name, names), Ext)
}

func parse(path, source string, bases []*Dialect) (*Dialect, error) {
	d := &Dialect{Name: strings.TrimSuffix(filepath.Base(path), Ext)}
	var inherited []*phrase
	number := 0
	for source := range strings.Lines(source) {
		number++
		line := script.ParseLine(number, source)
		err := line.Err
		switch {
		case err != nil || line.Verb == "":
		case len(d.phrases) > mostPhrases:
			err = fmt.Errorf("a dialect may have %d phrases at most", mostPhrases)
		case line.Verb == "like":
			var base *Dialect
			if base, err = find(strings.Join(line.Args, " "), bases); err == nil {
				inherited = base.phrases
				d.Set, d.Tools = slices.Concat(base.Set, d.Set), slices.Concat(base.Tools, d.Tools)
				d.Allow, d.Omitted = slices.Concat(base.Allow, d.Allow), slices.Concat(base.Omitted, d.Omitted)
			}
		default:
			err = d.declare(line.Verb, line.Args)
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: %w", path, number, err)
		}
	}
	for _, p := range d.phrases {
		p.native = d.Native
	}
	d.phrases = append(d.phrases, inherited...)
	if len(d.phrases) == 0 {
		return nil, fmt.Errorf("%s has no phrase", path)
	}
	return d, nil
}

func (d *Dialect) declare(verb string, args []string) error {
	switch role := Role(verb); role {
	case "native":
		d.Native = true
	case "set":
		d.Set = append(d.Set, args...)
		return CheckSettings(args)
	case "tools":
		d.Tools = append(d.Tools, args...)
	case "allow":
		d.Allow = append(d.Allow, args...)
	case "omitted":
		d.Omitted = append(d.Omitted, args...)
	case Call, Question, Answer, Rounds, Restart, Ignore:
		for _, key := range args {
			if err := d.add(role, key, nil); err != nil {
				return err
			}
		}
	case Line, Maybe, Quote:
		if len(args) < 2 {
			return errors.New("usage: " + verb + " PHRASE EVENT [MATCH]…")
		}
		return d.add(role, args[0], args[1:])
	default:
		return text.Unknown("verb", verb, strings.Fields(
			"like native set tools allow omitted call question answer rounds restart ignore line maybe quote"))
	}
	return nil
}

// CheckSettings refuses KEY=VALUE pairs that are wrong, or that a chapter may not
// make: those which loosen the sandbox, or a limit on memory, disk or real time.
func CheckSettings(pairs []string) error {
	for _, pair := range pairs {
		key, _, _ := strings.Cut(pair, "=")
		if pair == "time=real" {
			return errors.New("a chapter or a dialect cannot set time=real: the search for a timing would wait for hours")
		}
		harmless := pair == "sandbox=on" || pair == "sandbox.network=off"
		if !harmless && (strings.HasPrefix(key, "sandbox") || slices.Contains([]string{"shell.patience", "output.buffer", "output.spill"}, key)) {
			return fmt.Errorf("a chapter or a dialect cannot set %s: only --set on the command line can change how commands are confined", key)
		}
	}
	s := settings.Default()
	return s.Set(pairs...)
}

// Knows reports whether the program has a tool of that name which works like ours.
func (d *Dialect) Knows(tool string) bool { return d.Tools == nil || slices.Contains(d.Tools, tool) }

// Allows reports whether the program is sure to run a command without a question.
// A command that chains or expands anything never is.
func (d *Dialect) Allows(command string) bool {
	return !strings.ContainsAny(command, ";|&$()`\n") &&
		slices.ContainsFunc(d.Allow, func(start string) bool { return strings.HasPrefix(command, start) })
}
