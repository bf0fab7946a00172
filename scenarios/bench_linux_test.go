package scenarios_test

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"loopsim/scenarios"
)

func BenchmarkExperiments(b *testing.B) {
	for b.Loop() {
		for result := range scenarios.RunAll(b.Context(), slices.Values(scenarios.Experiments()), scenarios.Options{}) {
			require.Nil(b, result.Failure)
		}
	}
}

// BenchmarkWorkday is one conversation that starts a real job every 57.6 s: 500 in 8 hours.
// Each runs for 200 s, so three or four overlap. The peak of memory is the whole process's.
func BenchmarkWorkday(b *testing.B) {
	for _, c := range []struct {
		wire string
		jobs int
	}{{"direct", 500}, {"openai", 500}, {"direct", 5000}, {"openai", 5000}} {
		b.Run(fmt.Sprintf("wire=%s/jobs=%d", c.wire, c.jobs), func(b *testing.B) {
			s, err := scenarios.Parse("workday.txtar", "set permission=allow wire="+c.wire+`
model -on '^Build' call bash '{"command":"echo begun; sleep 200; echo built","run_in_background":"async"}'
model -on . say 'Noted.'
`+strings.Repeat("user 'Build the next one.'\nadvance 57.6s\n", c.jobs)+fmt.Sprintf("advance 4m\ncount %d notice text~built\n", c.jobs))
			require.NoError(b, err)
			for b.Loop() {
				require.Nil(b, scenarios.Run(b.Context(), s, scenarios.Options{}).Failure)
			}
			var usage syscall.Rusage
			require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
			b.ReportMetric(float64(usage.Maxrss)/1024, "peak-MiB")
		})
	}
}
