package sandbox

// Activity is what the processes of a command are doing, from least active to most.
type Activity int

const (
	// Idle means that each waits, without a timeout, for something outside it; or that none is left.
	Idle Activity = iota
	// Timed means that they all wait, and one of them on a real timer.
	Timed
	// Opaque means that the system does not say.
	Opaque
	// Busy means that one runs, or has run since the look began.
	Busy
)
