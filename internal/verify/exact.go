package verify

import (
	"path/filepath"
	"slices"
	"strings"

	"loopsim/internal/gate"
	"loopsim/internal/text"
)

// mostScripts is how many scripts of one command are looked into.
const mostScripts = 20

var (
	shells = strings.Fields("sh bash dash zsh .")
	// instant are the programs that do the same on any machine, in no time or on virtual time.
	instant = strings.Fields("echo printf sleep read exit true false : pwd trap wait set break continue shift return seq date touch mkdir cat")

	// forHours is a sleep that may outlast the [horizon].
	forHours = text.LazyRegexp(`\bsleep (\d+[hd]|[6-9]\dm|\d{3,}m|39\d\d|[4-9]\d{3}|\d{5})`)
	byChance = text.LazyRegexp(`RANDOM|\[\[|(?m)[\s<>"'=](/[a-ce-z]|~|\.\./).*(&&|\|\|)`)
)

// inexact says why a command may have gone otherwise for its author, and which annotation would settle that.
// Both are empty if it goes the same way everywhere. read returns a file of the working directory.
func inexact(command string, read func(name string) (string, bool)) (why, hint string) {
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
