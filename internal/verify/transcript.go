package verify

import (
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"loopsim/agent"
	"loopsim/internal/dialect"
	"loopsim/internal/gate"
	"loopsim/internal/text"
)

// longestWrap is how many more lines one call or question may run over.
const longestWrap = 200

var (
	elapsed        = text.LazyRegexp(`^\s*(?:[\[(]\s*\+?\d[\d:.]*\s*[s秒]?\s*[\])]|\+?\d[\d:.]*\s?[s秒]:?|\+?\d+[:.][\d:.]*\d|\d+(?:\s*$|\s+([\[>⚠])))(?:\s|$|(.))`)
	marginNote     = text.LazyRegexp(`\s+(←|<--).*`)
	cutLine        = text.LazyRegexp(`^[\[(（]?\s*(?:…+|\.{3,}|⋯+|⋮)(?:.*(?:…|\.{3}|[\])）]))?\s*$`)
	remark         = text.LazyRegexp(`^(?:={3,}.*|[(（].*[)）])$`)
	callLine       = text.LazyRegexp(`^(.{0,40}?)([A-Za-z_][\w.-]*) ?\((.*)$`)
	number         = text.LazyRegexp(`\d{1,9}`)
	yesOrNo        = text.LazyRegexp(`(?i)^.*?[(\[]y(es)?/no?[)\]][:?]?`)
	slashCommand   = text.LazyRegexp(`^/[a-z]+( [a-z]+)?$`)
	subAgent       = text.LazyRegexp(`^\s+\S.* \|( |$)`)
	leadsIn        = text.LazyRegexp(`[:：]$`)
	markdown       = text.LazyRegexp(`^\[[^\]]*\][(:]|^\[.\] `)
	leftOutValue   = text.LazyRegexp(`(":\s*)(?:…+|\.{3})`)
	leftOutMembers = text.LazyRegexp(`,\s*(?:…+|\.{3})\s*([\]}])`)
	wideBreak      = text.LazyRegexp(`([^\x00-\x{2e7f}])\n+([^\x00-\x{2e7f}])`)
	quotation      = text.LazyRegexp(`\[[^\[\]]{4,600}\]|\[[^\[\]\n]{4,600}|\([^()\[\n]{4,80}\)|（[^（）\[\n]{4,80}）`)
)

// A reader turns the lines of a block into items.
type reader struct {
	*block
	vocabulary *vocabulary
	lines      []string // and an empty one after them
	at         int
	items      []item

	speech   int  // the prose that more lines may join, or -1
	touching bool // the line before is prose
	foreign  bool // the lines are the output of some other command
}

// read makes items of a block. Any line that it takes for prose may yet prove to be the program's, once that has printed it.
func (b *block) read(v *vocabulary) []item {
	r := &reader{block: b, vocabulary: v, speech: -1}
	r.lines = text.Names(strings.Split(b.text+"\n", "\n"), untimed)
	for ; r.at < len(r.lines)-1; r.at++ {
		r.read(trim(r.lines[r.at]))
	}
	r.endSpeech()
	return r.items
}

// untimed drops the elapsed time that a line may start with.
func untimed(line string) string {
	return strings.TrimRight(elapsed().ReplaceAllString(line, "$1$2"), " \t\n")
}

func (r *reader) number() int { return r.fence + 1 + r.at }

// add takes an item that ends at the present line.
func (r *reader) add(it item) {
	if it.kind != cut {
		r.endSpeech()
	}
	it.last = r.number()
	it.line = it.last - strings.Count(it.text, "\n")
	r.items, r.touching = append(r.items, it), false
}

func (r *reader) read(line string) {
	switch prompt := slices.IndexFunc(r.vocabulary.prompts, func(p string) bool { return strings.HasPrefix(line, p) }); {
	case line == "":
		r.touching = false
	case strings.HasPrefix(line, "$ ") && !r.touching:
		r.command(line[2:])
	case r.foreign, r.readCall(line):
	case r.endsQuestion(line) && (!r.touching || r.role(line) != ""):
		r.readAnswer(line)
	case prompt >= 0:
		r.readInput(line, trim(line[len(r.vocabulary.prompts[prompt]):]))
	case strings.HasPrefix(line, "^C") || strings.HasPrefix(line, "^B") || strings.HasPrefix(line, "^D"):
		r.add(item{kind: key, text: line[:2]})
		r.read(trim(line[2:]))
	case slashCommand().MatchString(line) && r.at == 0:
		r.add(item{kind: typed, text: line})
	case cutLine().MatchString(line):
		r.add(item{kind: cut})
	case r.isStatus(line), r.vocabulary.prints(line), r.dialect.Native && subAgent().MatchString(r.lines[r.at]):
		r.readPrinted(line)
	case remark().MatchString(line):
		r.readRemark(line)
	default:
		r.say(line)
	}
}

func (r *reader) role(line string) dialect.Role {
	m, _ := r.dialect.Read(line)
	return m.Role
}

// isStatus reports whether a line has the form of a program's own.
func (r *reader) isStatus(line string) bool {
	line = strings.TrimSpace(line)
	if _, quotes := r.dialect.Quotes(line); quotes {
		return false
	}
	return r.role(line) != "" ||
		strings.HasPrefix(line, "[") && !markdown().MatchString(line) ||
		strings.HasPrefix(line, "⚠") && r.speech < 0
}

// upTo joins to line those that follow, until ends holds of them and of the next. If another item begins before that, it takes none.
func (r *reader) upTo(line string, most int, ends func(whole, next string) bool) string {
	for whole, at := line, r.at; at < len(r.lines)-1 && at <= r.at+most; at++ {
		next := trim(r.lines[at+1])
		if ends(whole, r.lines[at+1]) {
			r.at = at
			return whole
		}
		if strings.HasPrefix(next, "> ") || r.role(next) != "" {
			break
		}
		whole += "\n" + next
	}
	return line
}

// withIndented joins to line the indented ones that follow it.
func (r *reader) withIndented(line string) string {
	return r.upTo(line, longestWrap, func(_, next string) bool {
		more := trim(next)
		return more == next || more[0] == '>' || r.isStatus(more) || strings.Contains(more, " | ") || cutLine().MatchString(more)
	})
}

// readCall takes a line such as PREFIX tool(JSON). The first number in the prefix is the round.
func (r *reader) readCall(line string) bool {
	parts := callLine().FindStringSubmatch(marginNote().ReplaceAllString(line, ""))
	known := r.role(line) == dialect.Call
	if parts == nil {
		return false
	}
	isOther := r.touching && line[0] != '[' || r.role(line) != "" || line[0] == '>' || strings.Contains(parts[1], " | ")
	if !known && (isOther || !strings.HasPrefix(parts[3], "{")) {
		return false
	}
	head := len(parts[0]) - len(parts[3])
	line = r.upTo(parts[0], longestWrap, func(whole, _ string) bool {
		args, closed := strings.CutSuffix(whole[head:], ")")
		return closed && (args == "" || gjson.Valid(args) || strings.HasSuffix(args, "}") || strings.HasSuffix(args, "…"))
	})
	round, _ := strconv.Atoi(number().FindString(parts[1])) // or 0
	args := unwrap(strings.TrimSuffix(line[head:], ")"))
	made := agent.ToolCall{Tool: parts[2], Args: args}
	if !gjson.Valid(args) { // an ellipsis may stand for a value, or for the last members
		made.Args = leftOutMembers().ReplaceAllString(leftOutValue().ReplaceAllString(args, `$1"…"`), "$1")
	}
	m, _ := r.dialect.Read(line)
	r.add(item{kind: call, match: m, text: line, round: round, call: made, abridged: !gjson.Valid(args), unsure: !known && line[0] != '['})
	return true
}

// unwrap undoes line breaks. One stood for a space, unless the text is written without any.
func unwrap(wrapped string) string {
	return strings.ReplaceAll(wideBreak().ReplaceAllString(wrapped, "$1$2"), "\n", " ")
}

// endsQuestion reports whether a line asks for y or n.
func (r *reader) endsQuestion(line string) bool {
	role, question := r.role(line), yesOrNo().FindString(line)
	onlyMentions := question != line && r.vocabulary.shapes[shape(tidy(line))] // the program prints all of it, and does not wait
	return role == dialect.Answer || role == "" && question != "" && !onlyMentions && strings.IndexAny(line, "[>") != 0
}

// readAnswer takes the end of a question. Where the input was a pipe, the program's next line follows in place of the answer.
func (r *reader) readAnswer(line string) {
	m, _ := r.dialect.Read(line)
	question := yesOrNo().FindString(line)
	if m.Role == dialect.Answer {
		question = trim(m.Text)
	}
	rest := trim(marginNote().ReplaceAllString(line[len(question):], ""))
	m.Role = dialect.Answer
	r.add(item{kind: printed, text: question, match: m})
	if gate.IsAnswer(rest) {
		r.add(item{kind: answer, text: rest})
		return
	}
	r.add(item{kind: answer})
	r.read(rest)
}

// readInput takes what follows a prompt: the user's line, or a line of the program's. It may also be the model's block quote.
func (r *reader) readInput(line, input string) {
	_, quotes := r.dialect.Quotes(input)
	switch {
	case input == "" && !r.touching:
		r.add(item{kind: idle})
	case r.role(input) != "", strings.HasPrefix(input, "^"), r.vocabulary.prints(input):
		r.read(input)
	case input == "", r.speech >= 0 && (input[0] == '[' || r.introducesQuote()), quotes && strings.IndexAny(input, "[(（") == 0:
		r.say(line)
	default:
		r.add(item{kind: typed, text: r.withIndented(input), unsure: r.speech >= 0})
	}
}

// introducesQuote reports whether the prose so far leads into a block quote, or is in one. A first call shows that it does not.
func (r *reader) introducesQuote() bool {
	isInQuote := r.touching && strings.HasPrefix(r.lines[r.at-1], ">")
	return (isInQuote || leadsIn().MatchString(r.items[r.speech].text)) && r.role(trim(r.lines[r.at+1])) != dialect.Call
}

func (r *reader) readPrinted(line string) {
	line = marginNote().ReplaceAllString(line, "")
	m, _ := r.dialect.Read(strings.Join(strings.Fields(line), " "))
	switch {
	case m.Role == dialect.Question || strings.HasPrefix(line, "⚠"):
		line = r.withIndented(r.upTo(line, longestWrap, func(_, next string) bool { return r.endsQuestion(trim(next)) }))
	case strings.HasPrefix(line, "["):
		line = r.upTo(line, 5, func(whole, _ string) bool { return strings.Contains(whole, "]") })
		m, _ = r.dialect.Read(strings.Join(strings.Fields(unwrap(line)), " "))
	}
	next := r.lines[r.at+1]
	beforeMore := next != "" && next[0] != '>' && !r.isStatus(next)
	startsSentence := strings.HasSuffix(m.Text, "]") && len(strings.Fields(m.Rest)) > 2 && !strings.Contains(m.Rest, "[")
	unsure := startsSentence || m.Role == "" && (r.touching && beforeMore || !r.isStatus(line))
	if m.Role == dialect.Maybe && !m.Native() {
		r.addCause(m)
	}
	r.add(item{kind: printed, text: line, match: m, unsure: unsure})
}

// addCause adds the typed line or the Ctrl+C that the program has a word on, since a log often lacks a terminal's echo.
func (r *reader) addCause(m dialect.Match) {
	last := len(r.items) - 1
	switch {
	case last >= 0 && r.items[last].is(typed, key), len(r.notes.omitted) > 0:
	case m.Says("reason=interrupted"):
		r.add(item{kind: key, text: "^C", unshown: true})
	case !m.Claims(dialect.MidturnLine):
	case r.touching && r.items[last].is(prose) && r.items[last].line == r.items[last].last:
		r.items[last].kind, r.speech = typed, -1 // in mid-turn there is no prompt before the user's line
	default:
		r.add(item{kind: typed, text: openingWords, unshown: true})
	}
}

// readRemark takes the author's words for a cut if they may say that lines are left out. A rule may part two runs.
func (r *reader) readRemark(words string) {
	words = strings.ToLower(words)
	switch {
	case strings.HasPrefix(words, "===") && r.speech >= 0:
		r.add(item{kind: start, unsure: true})
	case slices.ContainsFunc(r.dialect.Omitted, func(word string) bool { return strings.Contains(words, strings.ToLower(word)) }):
		r.add(item{kind: cut})
	}
}

// command takes a line of a shell. The lines after it are the program's if it starts the program, or if they look so.
func (r *reader) command(line string) {
	line = r.upTo(line, longestWrap, func(whole, _ string) bool { return !strings.HasSuffix(whole, `\`) })
	output := r.lines[r.at+1:]
	if end := slices.IndexFunc(output, func(next string) bool { return strings.HasPrefix(next, "$ ") }); end >= 0 {
		output = output[:end]
	}
	converses := slices.ContainsFunc(output, func(next string) bool { return r.role(trim(next)) != "" || strings.HasPrefix(next, "> ") })
	shell := r.shell
	launches := shell.run(line, converses)
	r.foreign = len(launches) == 0 && !converses
	if !r.foreign {
		launches = append([]*launch{{env: shell.env}}, launches...)
		r.add(item{kind: start, launch: launches[len(launches)-1]})
	}
}

// say adds a line to the model's prose. A cut within that leaves out only prose.
func (r *reader) say(line string) {
	r.touching = true
	if r.speech < 0 {
		r.speech = len(r.items)
		r.items = append(r.items, item{kind: prose, line: r.number(), last: r.number(), text: line})
		return
	}
	r.items = r.items[:r.speech+1]
	it := &r.items[r.speech]
	it.text += strings.Repeat("\n", r.number()-it.last) + line
	it.last = r.number()
}

// endSpeech adds the quotations in the prose: each text in brackets, and each phrase of the dialect in parentheses.
func (r *reader) endSpeech() {
	if r.speech < 0 {
		return
	}
	said := r.items[r.speech]
	r.speech = -1
	for _, at := range quotation().FindAllStringIndex(said.text, -1) {
		span := strings.ReplaceAll(said.text[at[0]:at[1]], "\n> ", "\n")
		line := said.line + strings.Count(said.text[:at[0]], "\n")
		it := item{kind: quote, line: line, last: line + strings.Count(span, "\n"), text: span, unsure: true}
		if found, starts := r.dialect.Quotes(unwrap(span)); starts {
			it.match, it.unsure = found[0], false
		}
		if !it.unsure || span[0] == '[' && !strings.HasPrefix(said.text[at[1]:], "(") {
			r.items = append(r.items, it)
		}
	}
}
