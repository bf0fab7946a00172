package scenarios_test

import (
	"flag"
	"testing"

	"loopsim/scenarios"
)

var update = flag.Bool("update", false, "rewrite the scenarios' golden files")

func TestScenarios(t *testing.T) {
	scenarios.Test(t, ".", scenarios.Options{Update: *update})
}
