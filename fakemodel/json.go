package fakemodel

import (
	"iter"
	"math"
	"strings"

	"github.com/tidwall/gjson"
)

// maxDepth bounds how deeply a request's JSON may nest.
const maxDepth = 1000

// A document is JSON text with the place of each value in it. Reading a long history is most
// of a server's work, and gjson would scan it again at each level. This scans it once.
type document struct {
	text  string
	nodes []node // in the order of the text; an object's keys and values alternate
}

type node struct {
	start, end int32
	after      int32 // the first node that is not within this one
	escaped    bool
}

// A value is a part of a document. The zero value stands for one that is absent.
type value struct {
	doc  *document
	node int32
}

// parse returns the whole of text as a value, which is absent unless text is valid JSON.
func parse(text string) value {
	d := &document{text: text, nodes: make([]node, 0, len(text)/16+8)}
	if len(text) > math.MaxInt32 || d.scan(d.skip(0), 0) != len(text) {
		return value{}
	}
	return value{doc: d}
}

const invalid = -1

func (d *document) skip(i int) int {
	for i < len(d.text) && d.text[i] <= ' ' && strings.IndexByte(jsonSpace, d.text[i]) >= 0 {
		i++
	}
	return i
}

func (d *document) at(i int, c byte) bool { return i >= 0 && i < len(d.text) && d.text[i] == c }

// scan notes the value that starts at i, and returns where the next token does.
func (d *document) scan(i, depth int) int {
	if i == len(d.text) || depth > maxDepth {
		return invalid
	}
	self, n := len(d.nodes), node{start: int32(i)}
	d.nodes = append(d.nodes, n)
	switch d.text[i] {
	case '"':
		i, n.escaped = scanString(d.text, i+1)
	case '{':
		i = d.scanList(i+1, '}', depth)
	case '[':
		i = d.scanList(i+1, ']', depth)
	default:
		for i < len(d.text) && strings.IndexByte(",]}"+jsonSpace, d.text[i]) < 0 {
			i++
		}
		if !gjson.Valid(d.text[n.start:i]) {
			return invalid
		}
	}
	if i == invalid {
		return invalid
	}
	n.end, n.after = int32(i), int32(len(d.nodes))
	d.nodes[self] = n
	return d.skip(i)
}

func (d *document) scanList(i int, closer byte, depth int) int {
	if i = d.skip(i); d.at(i, closer) {
		return i + 1
	}
	for {
		if closer == '}' {
			if !d.at(i, '"') {
				return invalid
			}
			if i = d.scan(i, depth); !d.at(i, ':') {
				return invalid
			}
			i = d.skip(i + 1)
		}
		switch i = d.scan(i, depth+1); {
		case d.at(i, closer):
			return i + 1
		case !d.at(i, ','):
			return invalid
		}
		i = d.skip(i + 1)
	}
}

func scanString(s string, i int) (end int, escaped bool) {
	for ; i < len(s); i++ {
		switch c := s[i]; {
		case c > '\\':
		case c == '"':
			return i + 1, escaped
		case c < ' ':
			return invalid, false
		case c == '\\':
			escaped = true
			if i++; i < len(s) && unescaped(s[i]) != 0 {
				continue
			}
			if i+4 >= len(s) || s[i] != 'u' || strings.Trim(s[i+1:i+5], "0123456789abcdefABCDEF") != "" {
				return invalid, false
			}
		}
	}
	return invalid, false
}

// unescaped is what c means after a backslash, or 0.
func unescaped(c byte) byte {
	switch c {
	case '"', '\\', '/':
		return c
	case 'n':
		return '\n'
	case 't':
		return '\t'
	case 'r':
		return '\r'
	case 'b':
		return '\b'
	case 'f':
		return '\f'
	}
	return 0
}

// raw is the value as it was written, or empty if it is absent.
func (v value) raw() string {
	if v.doc == nil {
		return ""
	}
	n := v.doc.nodes[v.node]
	return v.doc.text[n.start:n.end]
}

// end is where the value ends in its document.
func (v value) end() int { return int(v.doc.nodes[v.node].end) }

func (v value) exists() bool   { return v.doc != nil }
func (v value) isString() bool { return strings.HasPrefix(v.raw(), `"`) }
func (v value) isArray() bool  { return strings.HasPrefix(v.raw(), "[") }
func (v value) isObject() bool { return strings.HasPrefix(v.raw(), "{") }

// str is the text of a string, and empty for anything else.
func (v value) str() string {
	raw := v.raw()
	if !strings.HasPrefix(raw, `"`) {
		return ""
	}
	s := raw[1 : len(raw)-1]
	if !v.doc.nodes[v.node].escaped {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			b.WriteString(s)
			return b.String()
		}
		if s[i+1] == 'u' {
			return gjson.Parse(raw).Str
		}
		b.WriteString(s[:i])
		b.WriteByte(unescaped(s[i+1]))
		s = s[i+2:]
	}
}

// elements are those of an array. Anything else has none.
func (v value) elements() iter.Seq[value] {
	return func(yield func(value) bool) {
		if !v.isArray() {
			return
		}
		nodes := v.doc.nodes
		for i := v.node + 1; i < nodes[v.node].after; i = nodes[i].after {
			if !yield(value{v.doc, i}) {
				return
			}
		}
	}
}

// members are those of an object. Anything else has none.
func (v value) members() iter.Seq2[string, value] {
	return func(yield func(string, value) bool) {
		if !v.isObject() {
			return
		}
		nodes := v.doc.nodes
		for i := v.node + 1; i < nodes[v.node].after; i = nodes[i+1].after {
			if !yield(value{v.doc, i}.str(), value{v.doc, i + 1}) {
				return
			}
		}
	}
}

func (v value) get(name string) value {
	for key, member := range v.members() {
		if key == name {
			return member
		}
	}
	return value{}
}
