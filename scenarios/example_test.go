package scenarios_test

import (
	"context"
	"fmt"
	"log"

	"loopsim/scenarios"
)

func Example() {
	s, err := scenarios.Parse("slow.txtar", `
user 'Wait an hour in the background.'
model call bash '{"command":"sleep 1h","run_in_background":"interactive"}'
model -on . say 'Noted.'
await job.exit code=0 at=1h0m1s
`)
	if err != nil {
		log.Fatal(err)
	}
	result := scenarios.Run(context.Background(), s, scenarios.Options{})
	fmt.Println(result.Verdict, result.Virtual)
	// Output: PASS 1h0m1s
}
