package fakemodel

import (
	"bytes"
	"io"
)

// A body is the last request that one thread has sent over a [Link].
//
// The client writes a request in parts, and the history's part is the last one's memory with more
// behind it. Such a prefix compares at once and needs no copy, so a request costs only what it adds.
type body struct {
	data  []byte
	parts [][]byte
	kept  int // how much of data is the same as in the request before
	next  int // the part that is being written
}

func (b *body) replace(r io.WriterTo) {
	b.data, b.kept, b.next = b.data[:0], 0, 0
	_, _ = r.WriteTo(b) // memory to memory
	b.parts = b.parts[:b.next]
}

// Write keeps p, which the client never changes.
func (b *body) Write(p []byte) (int, error) {
	var old []byte
	if b.next < len(b.parts) {
		old, b.parts[b.next] = b.parts[b.next], p
	} else {
		b.parts = append(b.parts, p)
	}
	b.next++
	if b.kept == len(b.data) && bytes.HasPrefix(p, old) {
		b.kept += len(old)
		b.data = append(b.data[:b.kept], p[len(old):]...)
	} else {
		b.data = append(b.data, p...)
	}
	return len(p), nil
}
