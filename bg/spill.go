package bg

import (
	"fmt"
	"io"
	"strconv"
)

// spill is the file that holds a command's output from its first byte, up to
// output.spill. It is only made once the buffer overflows or a result is cut.
type spill struct {
	job  *Job
	name string // empty until begun
	file io.WriteCloser
	size int64
	err  error
}

// begin starts the file with all the output so far.
func (s *spill) begin(sofar []byte) {
	j := s.job
	if s.name != "" || j.table.Settings.OutputSpill == 0 {
		return
	}
	s.name = j.ID + ".log"
	if j.ID == "" {
		s.name = "command-" + strconv.Itoa(j.serial) + ".log"
	}
	file, err := j.table.Files.Scratch(s.name)
	if err != nil {
		s.err = err
		return
	}
	s.file = file
	s.write(sofar)
	if j.State == Ended {
		s.close()
	}
}

func (s *spill) write(p []byte) {
	if s.file == nil {
		return
	}
	room := int64(s.job.table.Settings.OutputSpill) - s.size
	n, err := s.file.Write(p[:min(int64(len(p)), room)])
	s.size, s.err = s.size+int64(n), err
	if err != nil || int64(n) == room {
		s.close()
	}
}

func (s *spill) close() {
	if s.file == nil {
		return
	}
	if err := s.file.Close(); s.err == nil {
		s.err = err
	}
	s.file = nil
}

// where continues a sentence about cut output, of which there are total bytes.
func (s *spill) where(total int64) string {
	if s.name == "" {
		return ""
	}
	path := s.job.table.Files.ScratchPath(s.name)
	switch {
	case s.err != nil:
		return fmt.Sprintf("; saving them failed: %v", s.err)
	case s.size < total:
		return fmt.Sprintf("; the first %d bytes of the output are in %s", s.size, path)
	}
	return "; the whole output is in " + path
}
