package library

import (
	"testing"

	"loopsim/agent"
	"loopsim/scenarios"
)

func TestScenarios(t *testing.T) {
	scenarios.Test(t, "scenarios", scenarios.Options{Tools: []agent.Tool{Deploy()}})
}
