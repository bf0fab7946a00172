package script

import (
	"fmt"
	"io/fs"
	"strconv"
	"strings"
	"unicode/utf8"

	"loopsim/agent/event"
	"loopsim/internal/text"
)

// A Printer writes steps and files as a scenario holds them. The zero value writes all text as it is.
type Printer struct {
	folders []folder // longest first
}

// Step is the line, without its end, of which [Parse] makes s.
func (p Printer) Step(s Step) string {
	verb := string(s.Verb)
	switch s.Verb {
	case User:
		if Printable(s.Text) {
			return p.Line(verb, s.Text)
		}
		return verb + " " + escapesFlag + " " + Quote(strings.ReplaceAll(p.escape(s.Text), "\n", `\n`))
	case Advance, Takes:
		return p.Line(verb, s.Duration.String())
	case Await:
		return p.Line(verb, string(s.Event)) + p.matches(s.Words)
	case Count:
		return p.Line(verb, strconv.Itoa(s.Count), string(s.Event)) + p.matches(s.Words)
	}
	return p.Line(verb, s.Words...)
}

// matches quotes only the value of each, as a person would.
func (p Printer) matches(all []string) string {
	var b strings.Builder
	for _, match := range all {
		field, op, value := event.SplitMatch(match)
		b.WriteString(" " + field + string(op) + p.Quote(value))
	}
	return b.String()
}

// Line is a verb and its words, each quoted. It serves for testscript's own verbs, which have no [Step].
func (p Printer) Line(verb string, words ...string) string {
	return strings.Join(append([]string{verb}, text.Names(words, p.Quote)...), " ")
}

// Quote makes s one word of a script. It must be [Printable].
func (p Printer) Quote(s string) string {
	return p.spell(s, Quote, func(name string) string { return "${" + name + "}" })
}

// Comment makes s fit to follow a #.
func (p Printer) Comment(s string) string {
	oneLine := func(s string) string { return strings.ReplaceAll(text.Visible(s), "\n", " ") }
	return p.spell(s, oneLine, func(name string) string { return "$" + name })
}

// File is the content as an archive can hold it, and whether that needs the unescape verb.
func (p Printer) File(content string) (string, bool) {
	var b strings.Builder
	for line := range strings.Lines(p.escape(content)) {
		if isMarker(line) {
			line = `\x2d` + line[1:]
		}
		b.WriteString(line)
	}
	escaped := b.String()
	if escaped != "" && !strings.HasSuffix(escaped, "\n") {
		escaped += "\\\n"
	}
	// If only its backslashes have been escaped, it can stand as it is.
	if !strings.Contains(strings.ReplaceAll(escaped, `\\`, ""), `\`) {
		return strings.ReplaceAll(escaped, `\\`, `\`), false
	}
	return escaped, true
}

// Member is the word for a file of the archive, whose name may start with one of the folders.
func (p Printer) Member(member string) string {
	folder, name := splitMember(member)
	if folder == "WORK" {
		return p.Quote(name)
	}
	return "${" + folder + "}/" + p.Quote(name)
}

// Preparation is the lines that make what an archive cannot hold of a file: a folder, escaped bytes, or an unusual mode.
// The name is one word of a script.
func Preparation(name string, mode fs.FileMode, escaped bool) (lines string) {
	if mode.IsDir() {
		return "mkdir " + name + "\n"
	}
	if escaped {
		lines = "unescape " + name + "\n"
	}
	if mode&0o100 != 0 || mode&0o200 == 0 {
		lines += fmt.Sprintf("chmod %o %s\n", mode.Perm(), name)
	}
	return lines
}

// escape is the inverse of [Folders.Unescape]. It leaves line breaks and tabs as they are.
func (p Printer) escape(s string) string {
	return p.spell(s, func(s string) string {
		var b strings.Builder
		for s != "" {
			r, size := utf8.DecodeRuneInString(s)
			if char := s[:size]; r == '\n' || r == '\t' || r != '\\' && Printable(char) {
				b.WriteString(char)
			} else {
				b.WriteString(strings.Trim(strconv.QuoteToASCII(char), `"`))
			}
			s = s[size:]
		}
		return b.String()
	}, func(name string) string { return `\$` + name })
}

// Printable reports whether s can stand in a line of a script.
func Printable(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsGraphic(r) })
}
