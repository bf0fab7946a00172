package repl

import (
	"errors"
	"strings"
	"time"

	"loopsim/agent/gate"
	"loopsim/internal/loop"
	"loopsim/internal/text"
)

const (
	ctrlB, ctrlC = "\x02", "\x03"
	// A line that follows another within this time, with nothing new to react to, was written ahead.
	burst = 50 * time.Millisecond
	// answerWait is how long a task waits for an answer from a pipe, which may be one that nobody writes to.
	answerWait = time.Second
	// mostPending holds an endless writer, such as yes, to the conversation's pace.
	mostPending = 1000
)

var errLongLine = errors.New("a line of input is longer than 64 MiB")

// lines is input with no editor. A line that comes by itself is entered at once, as if typed.
// Lines that were written ahead wait their turn: an answer for a question, and any other line for the end of the turn.
type lines struct {
	repl  *REPL
	typed bool // by a person, at a terminal

	pending []line
	reading bool
	ended   bool
	room    chan struct{} // if not nil, the reader waits for it to be closed

	fedAt    time.Duration
	fedAfter int // how much news there had been then
	deadline *loop.Timer
}

type line struct {
	text  string
	ahead bool
}

func (l *lines) begin() {
	r := l.repl
	l.fedAfter = -1
	if r.Task != "" {
		r.talk.Input(r.Task)
	}
}

// read hands over each read's lines together.
func (l *lines) read() {
	buf, rest, first := make([]byte, 64<<10), []byte(nil), true
	for {
		n, err := l.repl.In.Read(buf)
		var texts []string
		for _, b := range buf[:n] {
			switch b {
			case '\n':
				texts, rest = append(texts, tidy(rest, first)), rest[:0]
				first = false
			case ctrlB[0], ctrlC[0]:
				texts = append(texts, string(b))
			default:
				rest = append(rest, b)
			}
		}
		ended := err != nil || len(rest) > text.MaxFile
		if err != nil && len(rest) > 0 {
			texts = append(texts, tidy(rest, first))
		}
		var room chan struct{}
		if !l.repl.talk.Call(func() {
			if err == nil && ended {
				l.repl.Fail(errLongLine)
			}
			room = l.take(texts, ended)
		}) || ended {
			return
		}
		if room != nil {
			<-room
		}
	}
}

func tidy(raw []byte, first bool) string {
	s := strings.ToValidUTF8(strings.TrimSuffix(string(raw), "\r"), "\uFFFD")
	if first {
		s = strings.TrimPrefix(s, "\uFEFF")
	}
	return s
}

func (l *lines) take(texts []string, ended bool) chan struct{} {
	r := l.repl
	for _, s := range texts {
		unprompted := r.news == l.fedAfter && r.talk.Loop.Now()-l.fedAt < burst
		l.pending = append(l.pending, line{s, !l.typed && (len(l.pending) > 0 || unprompted)})
	}
	if l.ended = ended; len(l.pending) > mostPending {
		l.room = make(chan struct{})
	}
	return l.room
}

// feed does the next thing that the input calls for, if the conversation is ready for it.
func (l *lines) feed() {
	r, talk := l.repl, l.repl.talk
	if !l.reading && (r.Task == "" || talk.Asking()) {
		l.reading = true
		go l.read()
	}
	switch {
	case talk.Stopping():
		return
	case len(l.pending) > 0 && l.enter(l.pending[0]):
		l.fedAt, l.fedAfter = talk.Loop.Now(), r.news
		l.deadline.Stop()
	case talk.Asking() && l.ended:
		talk.CloseInput()
	case talk.Asking() && r.Task != "" && !l.typed && !l.deadline.Pending():
		l.deadline = talk.Loop.After(answerWait, talk.CloseInput)
	case talk.AtRest() && (r.Task != "" || l.ended):
		talk.Shutdown()
	default:
		return
	}
	talk.Loop.Post(func() {}) // to be asked again, once what follows from this has run
}

// enter reports whether it did anything.
func (l *lines) enter(next line) bool {
	r, talk := l.repl, l.repl.talk
	_, answer := gate.Yes(next.text)
	answer = answer && (talk.Asking() || strings.TrimSpace(next.text) != "")
	switch {
	case r.Task != "" && !talk.Asking():
		return false
	case next.text == ctrlC:
		r.interrupt()
	case next.text == ctrlB:
		talk.Promote()
	case talk.Asking() && !answer && (next.ahead || r.Task != ""):
		talk.Input("n") // the author did not foresee this question, and a later y is not meant for it
		if !l.typed {
			return true
		}
	case talk.Asking():
		talk.Input(next.text)
	case answer && !l.typed && (talk.InTurn() || next.ahead && !talk.AtRest()), next.ahead && talk.InTurn():
		return false
	default:
		talk.Input(next.text)
	}
	if l.pending = l.pending[1:]; l.room != nil && len(l.pending) < mostPending {
		close(l.room)
		l.room = nil
	}
	return true
}
