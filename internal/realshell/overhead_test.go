package realshell

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"loopsim/agent/settings"
	"loopsim/internal/loop"
	"loopsim/sandbox"
)

var (
	benchCommand = flag.String("command", "true", "the command that BenchmarkOverhead runs")
	benchStart   = flag.String("start", "2025-01-01T00:00:00Z", "its time.start")
	benchCache   = flag.String("cache", "", "its sandbox.cache")
	benchDir     = flag.String("dir", "", "the folder that it runs in")
)

// ending keeps a command's output and its exit.
type ending struct {
	output []byte
	exit   *sandbox.Exit
}

func (e *ending) Output(p []byte)          { e.output = append(e.output, p...) }
func (e *ending) Exited(exit sandbox.Exit) { e.exit = &exit }
func (e *ending) Gone()                    {}
func (e *ending) Rank() int                { return 0 }

// BenchmarkOverhead runs a command by turns under the supervisor and by itself, with the same variables.
func BenchmarkOverhead(b *testing.B) {
	dir, defaults := *benchDir, settings.Default()
	if dir == "" {
		dir = b.TempDir()
	}
	require.NoError(b, defaults.Set("shell.patience=1h", "time.start="+*benchStart))
	shell, err := New(b.Context(), Config{
		Settings: &defaults, Dir: filepath.Join(b.TempDir(), "shims"),
		Policy: sandbox.Policy{Dir: dir, Temp: b.TempDir(), Home: b.TempDir(), Cache: *benchCache},
	})
	require.NoError(b, err)
	defer shell.Close()
	var now time.Duration
	l := loop.New(func() time.Duration { return now })
	shell.Attach(l)

	supervised := func(line string) {
		end := &ending{}
		_, err := shell.Start(sandbox.Command{Line: ":; " + line}, end) // through bash, as when it is alone
		for err == nil && end.exit == nil {
			err = shell.Look()
			if l.RunDue(); err == nil && end.exit == nil {
				now, err = shell.Wait(loop.Forever)
				l.RunDue()
			}
		}
		require.NoError(b, err)
		require.Zero(b, end.exit.Code, "%s", end.output)
	}
	variables := filepath.Join(dir, ".variables")
	supervised("export -p >" + variables)
	defer os.Remove(variables)
	alone := func(line string) {
		cmd := exec.Command("bash", "-c", ". "+variables+"; "+line)
		cmd.Dir, cmd.Env = dir, []string{}
		output, err := cmd.CombinedOutput()
		require.NoError(b, err, "%s", output)
	}

	supervised(*benchCommand) // fills the caches
	var spent [2]time.Duration
	for b.Loop() {
		for i, run := range []func(string){alone, supervised} {
			began := time.Now()
			run(*benchCommand)
			spent[i] += time.Since(began)
		}
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0].Seconds()*1e3/float64(b.N), "ms-alone")
	b.ReportMetric(spent[1].Seconds()*1e3/float64(b.N), "ms-supervised")
	b.ReportMetric(float64(spent[1])/float64(spent[0]), "times")
}
