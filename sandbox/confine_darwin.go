package sandbox

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

const sandboxExec = "/usr/bin/sandbox-exec"

// CanConfine says why this system cannot confine a process, or returns nil.
func CanConfine() error {
	if _, err := os.Stat(sandboxExec); err != nil {
		return fmt.Errorf("this system cannot confine a process: %w", err)
	}
	return nil
}

// A door starts processes through sandbox-exec, unless the policy is unconfined.
type door struct{ prefix []string }

func openDoor(p Policy, r roots) (*door, error) {
	if p.Unconfined {
		return &door{}, nil
	}
	if err := CanConfine(); err != nil {
		return nil, err
	}
	// Of the rules that match, the last one wins. Paths go in as parameters, so they need no quoting.
	rules := []string{"(version 1)", "(allow default)", "(deny file-write*)", "(deny file-read-data)", `(allow file-read-data (literal "/"))`}
	if !p.Network {
		rules = append(rules, "(deny network*)")
	}
	if p.Port != 0 {
		rules = append(rules, fmt.Sprintf(`(allow network-outbound (remote tcp "localhost:%d"))`, p.Port))
	}
	prefix := []string{sandboxExec}
	grant := func(access string, paths []string) {
		for _, path := range paths {
			name := fmt.Sprintf("PATH%d", len(rules))
			prefix = append(prefix, "-D", name+"="+path)
			rules = append(rules, fmt.Sprintf("(allow %s (subpath (param %q)))", access, name))
		}
	}
	grant("file-read-data", r.read)
	grant("file-read-data file-write*", slices.Concat(r.write, devices, []string{"/dev/fd"}))
	return &door{prefix: append(prefix, "-p", strings.Join(rules, "\n"))}, nil
}

func (d *door) start(argv []string, dir string, env []string, files [3]int) (int, error) {
	return forkExec(slices.Concat(d.prefix, argv), dir, env, files)
}

func (d *door) close() {}

// CanHoldToPort says why [Policy.Port] cannot be enforced here, if it cannot.
func CanHoldToPort() error { return CanConfine() }
