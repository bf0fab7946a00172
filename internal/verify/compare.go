package verify

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"loopsim/internal/text"
)

// This file compares a line of a chapter with a line of output.

// These stand for what is open in a line. No line holds them, since each has been through [text.Visible].
const (
	anyText   = "\x01" // in a chapter's line: an ellipsis
	wrap      = "\x02" // in a chapter's line: a line break, which may stand for a space
	anyValue  = "\x03" // in output: a value that differs from run to run
	anyFolder = "\x04" // in output: one of the run's folders
)

// How much two lines have in common.
const (
	alike         = 0.5
	nearlyTheSame = 0.7
	allButEqual   = 0.9
)

// A value is a number, an id, or a part of a date.
const valuePattern = `(?:\w+[.:-])*\w*\d\w*(?:[.:-]\w+)*|` +
	`\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec)\b`

var (
	value        = text.LazyRegexp(valuePattern)
	leadingValue = text.LazyRegexp(`^(?:` + valuePattern + `)`)
	blanks       = text.LazyRegexp(`[ \t\n]+`)
	lineBreak    = text.LazyRegexp(`[ \t]*\n[ \t\n]*`)
	ellipsis     = text.LazyRegexp(`,?[ \x02]?(?:…+|\.{3,}) ?`)
	somePath     = text.LazyRegexp(`(^|[^\w/])(?:/[\w.-]+/|~/|\$(?:WORK|HOME|TMPDIR))[\w./-]*`)
	folder       = text.LazyRegexp(`\$(?:WORK|HOME|TMPDIR)\b`)
)

// trim leaves a no-break space, which no program prints by chance.
func trim(s string) string { return strings.Trim(s, " \t\n") }

// tidy makes one space of many, and drops the mark that turns a sign into an emoji, as editors do.
func tidy(s string) string {
	return trim(blanks().ReplaceAllString(strings.ReplaceAll(s, "\uFE0F", ""), " "))
}

// asWritten is a chapter's line, with its wraps and ellipses open.
func asWritten(s string) string {
	s = tidy(lineBreak().ReplaceAllString(text.Visible(trim(s)), wrap))
	return ellipsis().ReplaceAllString(s, anyText)
}

// shape is a line with all its values open.
func shape(s string) string { return value().ReplaceAllString(s, anyValue) }

// letters is what is left of prose however a program renders it.
func letters(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }), "")
}

// agree reports whether a line [asWritten] can be a line of output.
func agree(written, output string) bool {
	failed := map[[2]int]bool{}
	var from func(w, o string) bool
	from = func(w, o string) bool {
		for w != "" && o != "" && w[0] == o[0] {
			w, o = w[1:], o[1:]
		}
		place := [2]int{len(w), len(o)}
		if w == "" || failed[place] {
			return w == "" && o == ""
		}
		failed[place] = true // if it holds, nobody asks again
		switch {
		case strings.HasPrefix(w, anyText):
			return from(w[1:], o) || o != "" && from(w, o[1:])
		case strings.HasPrefix(w, wrap):
			return from(w[1:], strings.TrimPrefix(o, " "))
		case strings.HasPrefix(o, anyValue):
			x := leadingValue().FindString(w)
			return x != "" && from(w[len(x):], o[1:])
		case strings.HasPrefix(o, anyFolder) && strings.IndexAny(w, "/~$") == 0:
			for end := 1; end <= len(w) && w[end-1] != ' '; end++ {
				if from(w[end:], o[1:]) {
					return true
				}
			}
		}
		return false
	}
	return from(written, folder().ReplaceAllString(output, anyFolder))
}

// likeness is the share, from 0 to 1, that two lines have in common apart from their values and paths.
// A difference of a character or two leaves even a short line [allButEqual].
func likeness(written, output string) float64 {
	const longestCompared = 600 // bytes of a line
	plain := func(s string) string { return text.Head(shape(somePath().ReplaceAllString(s, "$1/")), longestCompared) }
	a, b := plain(strings.NewReplacer(anyText, "", wrap, "").Replace(written)), plain(output)
	has, needs := utf8.RuneCountInString(a), utf8.RuneCountInString(b)
	apart := levenshtein.ComputeDistance(a, b)
	if strings.Contains(written, anyText) && has >= 8 && has < needs { // what it leaves out does not count
		apart, needs = apart-(needs-has), has
	}
	share := 1 - float64(apart)/float64(max(has, needs, 1))
	if share >= nearlyTheSame && apart <= 3 {
		return max(share, allButEqual+share/100)
	}
	return share
}

// nearest is the line that is most like a written one, if it is at least so alike.
func nearest(written string, lines []string, least float64) (near string, share float64) {
	for _, line := range lines {
		if s := likeness(written, line); s >= least && s > share {
			near, share = line, s
		}
	}
	return near, share
}

// A slot is the place of the nth value in the lines of one shape.
type slot struct {
	shape string
	n     int
}

// variables says, for each slot that has been printed in two runs, whether its value differs between them.
type variables map[slot]bool

// learn compares the lines of two runs that were given different token counts, dates and latencies.
func (v variables) learn(first, second []string) {
	hasOther := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(x string) bool { return !slices.Contains(b, x) })
	}
	others := valuesBySlot(second)
	for s, values := range valuesBySlot(first) {
		// The runs may differ in order and in length, and that makes no value a variable.
		v[s] = v[s] || hasOther(values, others[s]) && hasOther(others[s], values)
	}
}

func valuesBySlot(lines []string) map[slot][]string {
	all := map[slot][]string{}
	for _, line := range lines {
		s := shape(line)
		for n, x := range value().FindAllString(line, -1) {
			all[slot{s, n}] = append(all[slot{s, n}], x)
		}
	}
	return all
}

// open is a line of output with its variables open.
func (v variables) open(line string) string {
	s := slot{shape(line), -1}
	return value().ReplaceAllStringFunc(line, func(x string) string {
		s.n++
		if v[s] {
			return anyValue
		}
		return x
	})
}
