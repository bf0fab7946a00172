package vtime

import (
	"time"

	"golang.org/x/sys/unix"
)

// The clocks that are virtual, and those of them that tell the date, as sets of bits. CPU clocks stay real.
const (
	dateClocks    = 1<<unix.CLOCK_REALTIME | 1<<unix.CLOCK_REALTIME_COARSE | 1<<unix.CLOCK_TAI
	virtualClocks = dateClocks | 1<<unix.CLOCK_MONOTONIC | 1<<unix.CLOCK_MONOTONIC_RAW | 1<<unix.CLOCK_MONOTONIC_COARSE | 1<<unix.CLOCK_BOOTTIME
)

// bootedAgo is the monotonic clock at time 0. Some programs take a reading of 0 for none.
const bootedAgo = 1000 * time.Second

// longest is the longest wait that ends. It keeps every sum within 64 bits.
const longest = 150 * 365 * 24 * time.Hour

type clock struct {
	start   int64         // the date at time 0
	instant time.Duration // the caller's time
	now     time.Duration // within half a millisecond of instant
	lead    time.Duration // keeps the date from being behind the time of a file
}

func (c *clock) uptime() int64 { return int64(bootedAgo + c.now) }
func (c *clock) date() int64   { return c.start + int64(c.now+c.lead) }

func isVirtual(id int32) bool { return id >= 0 && virtualClocks>>id&1 == 1 }

// reading is what a virtual clock shows, in nanoseconds.
func (c *clock) reading(id int32) int64 {
	if dateClocks>>id&1 == 1 {
		return c.date()
	}
	return c.uptime()
}

// deadline is when a wait of d ends or, if it is absolute, when the clock will show d.
func (c *clock) deadline(d time.Duration, id int32, absolute bool) time.Duration {
	if absolute && d != Never {
		d -= time.Duration(c.reading(id))
	}
	if d > longest {
		return Never
	}
	return c.now + d
}

// durationOf reads a timespec, or with a unit of a microsecond a timeval. The kernel would refuse one that is not ok.
func durationOf(words []int64, unit time.Duration) (d time.Duration, ok bool) {
	if words == nil || words[0] < 0 || words[1] < 0 || words[1] >= int64(time.Second/unit) {
		return 0, false
	}
	if words[0] >= int64(Never/time.Second) {
		return Never, true
	}
	return time.Duration(words[0])*time.Second + time.Duration(words[1])*unit, true
}

// wordsOf is the reverse of durationOf.
func wordsOf(d, unit time.Duration) []int64 {
	d = max(d, 0)
	return []int64{int64(d / time.Second), int64(d % time.Second / unit)}
}

// Reach brings the clock up to an instant. Alarms that it passes ring late, so ring them first where nothing has to come before.
func (s *Supervisor) Reach(instant time.Duration) {
	s.instant = max(s.instant, instant)
	s.moveTo(instant)
}

func (s *Supervisor) moveTo(t time.Duration) {
	if t <= s.now || !s.config.Virtual {
		return
	}
	s.Restamp()
	s.now = t
	for _, p := range s.processes {
		s.tellTime(p)
	}
}

// creep moves the clock by much less than a millisecond, whether or not the tree is asleep.
func (s *Supervisor) creep(d time.Duration) {
	s.now += d
	s.tellRunning()
}

// tellRunning tells the time to processes that may be running, and so may have just left the program that their page belonged to.
func (s *Supervisor) tellRunning() {
	for _, p := range s.processes {
		if self := (&thread{id: p.id}).readWords(p.page+selfAt, 1); self != nil && uint64(self[0]) == p.page {
			s.tellTime(p)
		}
	}
}

// dateFor is the date, except to a go command that is still loading packages. That trusts its index of a package only if
// the files are older than its clock, and would read the whole standard library anew. It prints no date until it has a child.
func (s *Supervisor) dateFor(p *process) int64 {
	if p.loadsPackages {
		return max(s.date(), s.files.began)
	}
	return s.date()
}

func (s *Supervisor) tellTime(p *process) {
	if p.page == 0 {
		return
	}
	if copyMemory(unix.SYS_PROCESS_VM_WRITEV, p.id, p.page+uptimeAt, bytesOf(s.uptime(), s.dateFor(p))) > 0 {
		return
	}
	for _, t := range s.threads { // the first thread has ended, and the memory is only known by the others
		if t.process == p && t.writeWords(p.page+uptimeAt, s.uptime(), s.dateFor(p)) {
			return
		}
	}
}

// The calls that read a clock. The vDSO makes them only now and then.

func (s *Supervisor) clockGettime(t *thread) {
	id := int32(t.argument(0))
	if !isVirtual(id) {
		return
	}
	reading := s.uptime()
	if dateClocks>>id&1 == 1 {
		reading = s.dateFor(t.process)
	}
	s.answerClock(t, 0, t.argument(1), wordsOf(time.Duration(reading), time.Nanosecond))
}

func (s *Supervisor) gettimeofday(t *thread) {
	if zone := t.argument(1); zone != 0 {
		t.writeWords(zone, 0)
	}
	s.answerClock(t, 0, t.argument(0), wordsOf(time.Duration(s.date()), time.Microsecond))
}

func (s *Supervisor) time(t *thread) {
	seconds := s.date() / int64(time.Second)
	s.answerClock(t, seconds, t.argument(0), []int64{seconds})
}

func (s *Supervisor) answerClock(t *thread, result int64, address uint64, words []int64) {
	if address != 0 && !t.writeWords(address, words...) {
		result = failure(unix.EFAULT)
	}
	t.answer(result)
	s.countRead(t)
}
