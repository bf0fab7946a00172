package sim

import (
	"errors"
	"time"

	"loopsim/internal/loop"
)

// ErrRestless says that a conversation goes on by itself.
var ErrRestless = errors.New("the conversation does not come to rest within 24 hours of virtual time")

// Rest steps a conversation until nothing more can happen. now and step are as in [Sim].
func Rest(now func() time.Duration, step func(limit time.Duration) (bool, error)) error {
	for deadline := loop.Later(now(), 24*time.Hour); now() <= deadline; {
		if moved, err := step(loop.Forever); err != nil || !moved {
			return err
		}
	}
	return ErrRestless
}
