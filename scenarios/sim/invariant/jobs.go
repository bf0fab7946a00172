package invariant

import (
	"fmt"
	"strconv"
	"strings"

	"loopsim/internal/event"
)

// jobs checks that a job's end is reported exactly once, and that no byte of its output comes in two notices.
type jobs []job

type job struct {
	running    bool
	reportedBy event.Type
	noticed    int64 // the end of the output in its last notice
}

func (js *jobs) read(e *event.Event) error {
	if e.ID == "" {
		return nil
	}
	n, _ := strconv.Atoi(strings.TrimPrefix(e.ID, "bg_"))
	if n == len(*js)+1 && (e.Type == event.JobQueue || e.Type == event.JobStart || e.Type == event.JobPromote) {
		*js = append(*js, job{})
	}
	if n < 1 || n > len(*js) {
		return fmt.Errorf("%s of %s, which is no job", e.Type, e.ID)
	}
	j := &(*js)[n-1]
	if j.reportedBy != "" {
		return fmt.Errorf("%s of %s, whose end was already reported by a %s", e.Type, e.ID, j.reportedBy)
	}

	switch e.Type {
	case event.JobStart, event.JobPromote:
		j.running = true
	case event.JobExit:
		if !j.running {
			return fmt.Errorf("%s ended, but was not running", e.ID)
		}
		j.running = false
	case event.Notice:
		if e.From < j.noticed {
			return fmt.Errorf("bytes %d to %d of the output of %s came in two notices", e.From, j.noticed, e.ID)
		}
		j.noticed = e.To
	}
	if e.Type == event.ToolResult || e.Type == event.JobAbandon || e.Type == event.Notice && e.Kind == event.Exit {
		j.reportedBy = e.Type
		if j.running {
			return fmt.Errorf("a %s reported the end of %s, which is still running", e.Type, e.ID)
		}
	}
	return nil
}

func (js *jobs) finish() error {
	for i, j := range *js {
		if j.reportedBy == "" {
			return fmt.Errorf("the end of bg_%d was never reported", i+1)
		}
	}
	return nil
}
