package verify

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"loopsim/internal/text"
)

// A failure is a line that does not hold.
type failure struct {
	item    item   // of the kind edge for an annotation's check
	instead string // what happens
	near    string // what the program prints in its place
	// needs is the weight of a doubt that would explain it. A slip, which is
	// a line that the program prints in nearly the same words, needs a decisive one.
	needs   weight
	unasked bool // every line has held, but a question is left out
}

var (
	invisible = text.LazyRegexp(`[^\PZ ]|\p{Cf}`)
	outcome   = text.LazyRegexp(`(?i)exit|code|status|退出`)
	measure   = text.LazyRegexp(`^(\d+[hm])*[\d.]+( ?tokens?|%|/\d|(ms|µs|s)\b)|^\d+\.\d+ ?秒`)
)

// fail notes that an item does not hold, and what the program does instead.
func (a *attempt) fail(it item) {
	c := a.checker
	c.endLine(false)
	f := &failure{item: it, instead: "nothing makes that happen"}
	a.failure = f
	instead, verb := texts(c.entries[c.floor:], entry.isFree), "prints"
	if it.is(quote) {
		instead, verb = c.words(), "has"
	}
	near, share := nearest(asWritten(it.text), instead, alike)
	switch {
	case near != "" && !c.translates(it):
		f.near, f.instead = near, "the program "+verb+":\n    "+text.Abridge(near, 400)
		if odd := invisible().FindString(it.text); odd != "" && !strings.Contains(near, odd) {
			f.instead += fmt.Sprintf("\nthe chapter's line has the invisible character %+q", odd)
		}
		if agree(asWritten(it.text), shape(near)) {
			a.weighValues(f)
		} else {
			a.weighWords(f, share)
		}
	case it.is(quote) && len(c.sent) > 0:
		f.instead = "the model was last sent:\n" + text.Indent(text.Abridge(trim(c.sent[len(c.sent)-1]), 400), "    ")
	case len(instead) > 0:
		soonest := strings.Join(instead[:min(len(instead), 4)], "\n")
		f.instead = "this happens instead:\n" + text.Indent(text.Abridge(soonest, 600), "    ")
	}
	if why, hint := a.excuse(f); why != "" {
		a.doubts = slices.Insert(a.doubts, 0, doubt{weight: decisive, why: why, hint: hint})
	}
}

// weighWords judges a line whose words are not those that the program prints in its place.
func (a *attempt) weighWords(f *failure, share float64) {
	it := f.item
	other, _ := a.checker.dialect.Read(f.near)
	isOtherPhrase := it.match.HasClaim() && shape(other.Text) != shape(it.match.Text)
	switch {
	case a.checker.vocabulary.shapes[shape(tidy(it.text))], isOtherPhrase: // the program can print it, at another time
	case it.is(quote), it.is(call) && it.unsure:
	case share >= allButEqual:
		f.needs = decisive
	case share >= nearlyTheSame:
		f.needs = strong
	}
}

// weighValues judges a line that differs from the program's only in its values.
func (a *attempt) weighValues(f *failure) {
	places, want := value().FindAllStringIndex(f.near, -1), value().FindAllString(f.item.text, -1)
	measured, played := false, a.own[:max(len(a.own)-len(a.cues.items[a.cues.at:]), 0)]
	for n, place := range places[:min(len(places), len(want))] {
		switch count, _ := strconv.Atoi(want[n]); { // or 0
		case f.near[place[0]:place[1]] == want[n], a.checker.vocabulary.variables[slot{shape(f.near), n}]:
		case measure().MatchString(f.near[place[0]:]):
			measured = true
		case has(played, call, prose) && f.item.is(printed) && count != 0 && !outcome().MatchString(f.near):
			f.needs = strong // once the turn is shown, only an id or a command's outcome can come from elsewhere
			return
		default:
			return
		}
	}
	if measured {
		a.doubt(decisive, "skip", "it depends on the length of a text, or on how long something took. The program prints: %s", f.near)
	}
}
