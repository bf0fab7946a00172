package verify

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/parser"

	"loopsim/internal/dialect"
	"loopsim/internal/text"
)

const largestChapter, deepestNesting = 8 << 20, 100

var (
	// The languages of a block that can show a terminal.
	textLanguages  = []string{"", "text", "txt", "plain", "plaintext", "output", "log", "transcript", "ansi"}
	shellLanguages = []string{"console", "terminal", "shell-session", "sh", "bash", "zsh", "shell"}

	notMargin   = text.LazyRegexp(`[^>\t]`) // such as the bullet of a list
	shellPrompt = text.LazyRegexp(`(?m)^\$ ((?:.*\\\n)*.*\n?)`)
	tooDeep     = text.LazyRegexp(fmt.Sprintf(`(?m)^(?:[ \t]*(?:>|[-+*][ \t]|\d{1,9}[.)][ \t])){%d}`, deepestNesting+1))
	comment     = text.LazyRegexp(`(?s)<!--\s*loopsim\s*[:：](.*?)(?:-->|\z)`)
	noColon     = text.LazyRegexp(`(?m)^<!--\s*loopsim\s+(` + strings.Join(annotationVerbs, "|") + `|--)\s`)
)

// A Chapter is a Markdown file's transcripts, each with its fixtures and annotations.
type Chapter struct {
	Path   string
	blocks []*block
	shell  shell // as the last block leaves it
}

// A block is a fenced block that may hold a transcript.
type block struct {
	fence   int
	text    string
	dialect *dialect.Dialect
	shell   shell
	notes   notes
	// sure says that it is a transcript by its form. Of any other block, only the program's output can tell.
	sure bool
}

// A piece is a part of the Markdown that may matter: a fenced block, or the inside of an annotation.
type piece struct {
	line     int // of the opening fence, or of the comment's first line
	text     string
	language string
	fenced   bool
	touches  bool // nothing but blank lines lies between it and the piece before
}

// Parse reads a chapter. Without a dialect, each transcript gets the built-in one that knows most of its lines.
func Parse(path, source string, d *dialect.Dialect) (*Chapter, error) {
	if len(source) > largestChapter {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB for a chapter", path, largestChapter>>20)
	}
	if at := tooDeep().FindStringIndex(source); at != nil {
		return nil, fmt.Errorf("%s:%d: quotes and lists are nested deeper than the limit of %d", path, 1+strings.Count(source[:at[0]], "\n"), deepestNesting)
	}
	if at := noColon().FindStringIndex(source); at != nil {
		return nil, fmt.Errorf("%s:%d: an annotation needs a colon after loopsim", path, 1+strings.Count(source[:at[0]], "\n"))
	}
	c, all := &Chapter{Path: path}, pieces(source)
	usual := likeliest(source, dialect.Builtin()[0])
	c.shell = shell{name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), files: map[string]fixture{}}
	var pending notes
	for i, p := range all {
		var err error
		switch {
		case p.fenced:
			if c.addBlock(p, cmp.Or(d, likeliest(p.text, usual)), pending) {
				pending = notes{}
			}
		case c.trails(all, i):
			last := c.blocks[len(c.blocks)-1]
			err = last.notes.read(path, p, &d)
			last.sure = true
			last.shell.add(last.notes.files)
			c.shell.add(last.notes.files)
		default:
			err = pending.read(path, p, &d)
		}
		if err != nil {
			return nil, err
		}
	}
	if pending.line != 0 {
		return nil, fmt.Errorf("%s:%d: no transcript follows this annotation. Put it just before one, or just after", path, pending.line)
	}
	return c, nil
}

// addBlock takes a fenced block, and reports whether the annotations before it are its own.
func (c *Chapter) addBlock(p piece, d *dialect.Dialect, pending notes) bool {
	plain := slices.Contains(textLanguages, p.language)
	if !plain && !slices.Contains(shellLanguages, p.language) {
		return false
	}
	b := &block{fence: p.line, text: p.text, dialect: d, shell: c.shell}
	items := b.read(newVocabulary())
	b.sure = slices.ContainsFunc(items, func(it item) bool { return it.is(call) && !it.unsure || it.is(printed) && it.match.Role != "" }) ||
		p.language == "" && len(items) > 0 && items[0].kind == typed ||
		plain && p.touches && pending.line != 0 && has(items, printed, typed)
	if b.sure {
		c.shell.add(pending.files)
		b.notes = pending
	}
	if launches := c.shell.run(commandsOf(p.text, b.sure), false); !b.sure {
		c.shell.launches = slices.Concat(c.shell.launches, launches)
	}
	if b.sure || plain || has(items, start) {
		b.shell.files = c.shell.files
		c.blocks = append(c.blocks, b)
	}
	return b.sure
}

// commandsOf is the part of a block that is typed at a shell.
func commandsOf(block string, isTranscript bool) string {
	switch prompted := strings.HasPrefix(block, "$ "); {
	case prompted && strings.Contains(block, "<<"):
		return shellPrompt().ReplaceAllString(block, "$1")
	case prompted:
		return strings.Join(text.Names(shellPrompt().FindAllStringSubmatch(block, -1), func(m []string) string { return m[1] }), "")
	case isTranscript:
		return ""
	}
	return block
}

// trails reports whether the ith piece, an annotation, belongs to the transcript before it:
// it comes right after that, and not right before another block.
func (c *Chapter) trails(all []piece, i int) bool {
	before, after := i, i+1
	for before > 0 && all[before].touches && !all[before].fenced {
		before--
	}
	for after < len(all) && all[after].touches && !all[after].fenced {
		after++
	}
	return len(c.blocks) > 0 && all[before].line == c.blocks[len(c.blocks)-1].fence && (after == len(all) || !all[after].touches)
}

func pieces(markdown string) (all []piece) {
	source, starts := []byte(markdown), []int{0}
	for line := range strings.Lines(markdown) {
		starts = append(starts, starts[len(starts)-1]+len(line))
	}
	lineOf := func(offset int) int { return sort.SearchInts(starts, offset+1) }
	touches := false
	addComments := func(offset int, html string) {
		for _, m := range comment().FindAllStringSubmatchIndex(html, -1) {
			all = append(all, piece{line: lineOf(offset) + strings.Count(html[:m[2]], "\n"), text: html[m[2]:m[3]], touches: touches})
			touches = true
		}
	}
	_ = ast.Walk(parser.New().Parse(source), func(n ast.Node, entering bool) (ast.WalkStatus, error) { // which has no error
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.CodeBlock:
			if n.CodeBlockKind != ast.CodeBlockKindFenced {
				touches = false
			} else if lines := n.Value.Segments(); len(lines) > 0 {
				language, _ := n.Language(source)
				all = append(all, piece{lineOf(lines[0].Start) - 1, n.Value.Str(source), strings.ToLower(language), true, touches})
				touches = true
			}
		case *ast.HTMLBlock:
			addComments(n.Value.Segments()[0].Start, n.Value.Str(source))
		case *ast.RawHTML:
			addComments(n.Pos(), n.Value.Str(source))
		default:
			touches = false
		}
		return ast.WalkContinue, nil
	})
	return all
}

// likeliest is the built-in dialect that knows the most lines of s, or else the usual one.
func likeliest(s string, usual *dialect.Dialect) *dialect.Dialect {
	known := map[*dialect.Dialect]int{}
	for line := range strings.Lines(s) {
		line = strings.TrimLeft(untimed(line), "> \t")
		for _, d := range dialect.Builtin() {
			_, status := d.Read(line)
			if _, quoted := d.Quotes(line); status || quoted {
				known[d]++
			}
		}
	}
	return slices.MaxFunc(append([]*dialect.Dialect{usual}, dialect.Builtin()...), func(a, b *dialect.Dialect) int { return known[a] - known[b] })
}
