package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// showProgress draws a bar on a terminal, from the first second on, until stop is called.
func showProgress(w io.Writer, progress func() (done, total int64)) (stop func()) {
	const width = 30
	began, stopping := time.Now(), make(chan struct{})
	go func() {
		for tick, line := time.After(time.Second), ""; ; tick = time.After(time.Second / 5) {
			select {
			case <-stopping:
				fmt.Fprintf(w, "\r%*s\r", len(line), "")
				stopping <- struct{}{}
				return
			case <-tick:
				done, total := progress()
				part := float64(done+1) / float64(total+1)
				left := time.Duration(float64(time.Since(began)) * (1 - part) / part).Round(time.Second)
				line = fmt.Sprintf("[%-*s] %3.0f%%  %-16s", width, strings.Repeat("#", int(part*width)), part*100, left.String()+" left")
				fmt.Fprint(w, "\r", line)
			}
		}
	}()
	return func() {
		stopping <- struct{}{}
		<-stopping
	}
}
