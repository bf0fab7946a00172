package sandbox_test

import (
	"errors"
	"fmt"
	"log"

	"loopsim/sandbox"
)

func Example() {
	dir, err := sandbox.TempDir()
	if err != nil {
		log.Fatal(err)
	}
	box, err := sandbox.New(sandbox.Policy{Dir: dir, Temp: dir})
	if err != nil {
		log.Fatal(err)
	}
	defer sandbox.RemoveAll(dir) //nolint:errcheck // an example

	fmt.Println(box.WriteFile("notes.txt", []byte("inside")))
	fmt.Println(errors.Is(box.WriteFile("../notes.txt", []byte("outside")), sandbox.ErrOutside))
	// Output:
	// <nil>
	// true
}
