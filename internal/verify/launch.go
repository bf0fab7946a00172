package verify

import (
	"cmp"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"loopsim/fakemodel"
	"loopsim/internal/dialect"
	"loopsim/internal/text"
)

// A launch is a command that starts the program.
type launch struct {
	args   []string // without the prompt
	prompt string
	env    []string
	set    []string // for our agent
}

// How many of the chapter's commands are tried, and how many blocks or runs may lead up to one.
const mostLaunches, longestChain = 12, 11

var (
	// modelName finds the model that a transcript names, since what a program prints may follow from it.
	modelName = text.LazyRegexp(`\b(claude|gpt|gemini|deepseek|qwen|llama|mistral|glm|kimi)[a-z-]*\d([\w.:-]*\w)?`)
	someID    = text.LazyRegexp(`^[\w.-]*\d[\w.-]*$`)
	plainWord = text.LazyRegexp(`^[\w./:=,\x1a-]*$`)
)

func isID(word string) bool {
	return len(word) >= 8 && someID().MatchString(word) && strings.ContainsAny(word, "-_abcdef") && !modelName().MatchString(word)
}

// resumes reports whether the launch goes on with an earlier session.
func (l *launch) resumes() bool { return slices.Contains(l.args, unknown) }

// launchOf knows the program by how it is started: as ./NAME, by go run, or as an interpreter's script. Or it returns nil.
func (sh *shell) launchOf(words []string, isProgram bool) *launch {
	first, named := filepath.Base(words[0]), 1 // how many words name the program
	switch {
	case len(words) > 2 && words[1] == "run" && slices.Contains([]string{"go", "uv", "bun", "deno"}, first):
		named = 3
	case len(words) > 1 && (strings.HasPrefix(first, "python") || first == "node") && filepath.Ext(words[1]) != "":
		named = 2
	case !isProgram && first != sh.name && !strings.HasPrefix(words[0], "./"):
		return nil
	}
	if _, isFixture := sh.files[filepath.Clean(words[named-1])]; isFixture {
		return nil
	}
	l := &launch{env: sh.env}
	for i, word := range words[named:] {
		flag, isLast := words[named+i-1], named+i == len(words)-1
		pair := strings.TrimPrefix(word, "--set=")
		switch {
		case (flag == "--set" || pair != word) && dialect.CheckSettings([]string{pair}) == nil:
			l.set = append(l.set, pair)
		case isID(word) && strings.HasPrefix(flag, "-"):
			word = unknown
		case isLast && first != "loopsim" && !plainWord().MatchString(word),
			isLast && first != "loopsim" && !strings.HasPrefix(word, "-") && !strings.HasPrefix(flag, "-") && word != unknown:
			l.prompt = word // and no flag's value
			continue
		}
		l.args = append(l.args, word)
	}
	return l
}

// start starts the chapter's program, or our agent.
// It fills in an id that the command leaves to the reader with the last that the program has printed.
func (j *judge) start(s *stage, command *launch, d *dialect.Dialect, annotated []string) error {
	set := slices.Concat([]string{"model.latency=100ms"}, d.Set, j.Set, command.set, annotated)
	if j.Program == nil {
		return s.start(nil, set)
	}
	values := value().FindAllString(strings.Join(texts(s.entries, entry.isOwn), "\n"), -1)
	ids := append([]string{""}, slices.DeleteFunc(values, func(word string) bool { return !isID(word) })...)
	p, profile := *j.Program, *j.Program.Profile
	p.Args = text.Names(command.args, func(word string) string { return strings.ReplaceAll(word, unknown, ids[len(ids)-1]) })
	if j.needsPrompt || command.prompt != "" {
		p.Args = append(p.Args, "{prompt}")
	}
	profile.Env = map[string]string{}
	for _, pair := range command.env {
		name, value, _ := strings.Cut(pair, "=")
		profile.Env[name] = value
	}
	profile.Env["MODEL"] = cmp.Or(modelName().FindString(j.block.text), profile.Env["MODEL"], fakemodel.ModelName)
	maps.Copy(profile.Env, p.Profile.Env)
	p.Profile = &profile
	return s.start(&p, set)
}

// openings are the ways in which the program may have come to a block: started for it, or going on from the blocks before it.
func (j *judge) openings(b *block, own []item) (plans []plan) {
	showsStart := len(own) > 0 && own[0].is(start)
	scene := func(l *launch) []item {
		if l == nil || showsStart {
			return slices.Concat([]item{{block: b}}, own)
		}
		return slices.Concat([]item{{block: b}, {kind: start, launch: l}}, own)
	}
	starts := j.starts(b)
	if showsStart {
		starts = []*launch{own[0].launch}
	}
	for _, l := range starts {
		plans = append(plans, plan{append(b.sessionOf(l), scene(l)...), map[point]int{}})
	}
	if !j.needsPrompt && !showsStart {
		starts = []*launch{nil}
	}
	var between []item
	choices := map[point]int{}
	for _, earlier := range slices.Backward(j.earlier[max(len(j.earlier)-longestChain, 0):]) {
		if earlier == nil || earlier.failure != nil || earlier.block.dialect != b.dialect {
			break
		}
		maps.Copy(choices, earlier.chooser.choices)
		for i, l := range starts {
			if i == 0 || l.resumes() {
				plans = append(plans, plan{slices.Concat(earlier.cues.items, between, scene(l)), maps.Clone(choices)})
			}
		}
		if j.needsPrompt || has(earlier.own, start) {
			break
		}
		between = slices.Concat([]item{{block: earlier.block}}, earlier.own, between)
	}
	return plans
}

// starts are the chapter's commands before a block. The latest comes first, but those without arguments before the rest.
func (j *judge) starts(b *block) (all []*launch) {
	if j.Program != nil {
		all = slices.Clone(b.shell.launches[max(len(b.shell.launches)-mostLaunches, 0):])
		slices.Reverse(all)
	}
	isPlain := func(l *launch) bool {
		return len(l.args) == 0 && (l.prompt == "" || j.needsPrompt) && slices.Equal(l.env, b.shell.env)
	}
	if !slices.ContainsFunc(all, isPlain) {
		all = slices.Insert(all, 0, &launch{env: b.shell.env})
	}
	slices.SortStableFunc(all, func(a, b *launch) int { return min(len(a.args), 1) - min(len(b.args), 1) })
	return all
}

// sessionOf plays the runs that made the session which a command resumes.
// Each gets a reply of a usual length, since a program may weigh its history.
func (b *block) sessionOf(l *launch) (items []item) {
	before, unshown := b.shell.launches, &block{fence: b.fence, dialect: b.dialect}
	if i := slices.Index(before, l); i >= 0 {
		before = before[:i]
	}
	for i := len(before) - 1; i >= 0 && l.resumes() && len(before)-i <= longestChain; i-- {
		l = before[i]
		reply := item{kind: prose, text: strings.Repeat(finalWords+" ", 20), unshown: true}
		items = slices.Insert(items, 0, item{block: unshown}, item{kind: start, launch: l}, reply)
	}
	return items
}
