// Package seccomp turns a list of rules into a filter of system calls.
package seccomp

import (
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A Rule gives its action to a call whose arguments pass all its tests. The first rule that fits wins.
type Rule struct {
	Call   int
	Action Action
	Tests  []Test
}

// An Action is what becomes of a call.
type Action uint32

// The actions, besides [Fail].
const (
	Allow  Action = unix.SECCOMP_RET_ALLOW
	Trace  Action = unix.SECCOMP_RET_TRACE      // stop the thread for its tracer
	Notify Action = unix.SECCOMP_RET_USER_NOTIF // ask the holder of the filter's listener
)

// Fail returns errno in place of making the call. With 0, the call seems to succeed.
func Fail(errno unix.Errno) Action { return unix.SECCOMP_RET_ERRNO | Action(errno) }

// On returns a rule.
func On(call int, action Action, tests ...Test) Rule { return Rule{call, action, tests} }

// Each returns a rule for each of the calls, whatever its arguments.
func Each(action Action, calls ...int) []Rule {
	rules := make([]Rule, len(calls))
	for i, call := range calls {
		rules[i] = On(call, action)
	}
	return rules
}

// A Test looks at 32 bits of an argument.
type Test struct {
	offset, mask, value uint32
	equal               bool
}

// Offsets in struct seccomp_data.
const (
	numberAt    = 0
	archAt      = 4
	callerAt    = 8
	argumentsAt = 16
)

const allBits = ^uint32(0)

// Masked holds if the bits of an argument that mask selects are value.
func Masked(argument int, mask, value uint32) Test {
	return Test{offset: argumentsAt + 8*uint32(argument), mask: mask, value: value, equal: true}
}

// Is holds if an argument is value.
func Is(argument int, value uint32) Test { return Masked(argument, allBits, value) }

// Has holds if an argument has any of the bits.
func Has(argument int, bits uint32) Test { return Not(Masked(argument, bits, 0)) }

// From holds if the call comes from code whose address has the same upper half as this one.
func From(address uint64) Test {
	return Upper(Test{offset: callerAt, mask: allBits, value: uint32(address >> 32), equal: true})
}

// Not holds if t does not.
func Not(t Test) Test {
	t.equal = !t.equal
	return t
}

// Upper is t on the upper half of the argument.
func Upper(t Test) Test {
	t.offset += 4
	return t
}

// Compile returns the filter. Calls in another convention, such as a 32-bit program's, get foreign.
func Compile(rules []Rule, foreign Action) []unix.SockFilter {
	const x32 = 0x40000000
	arch := uint32(unix.AUDIT_ARCH_X86_64)
	if runtime.GOARCH == "arm64" {
		arch = unix.AUDIT_ARCH_AARCH64
	}
	filter := []unix.SockFilter{
		load(archAt), jump(unix.BPF_JEQ, arch, 1, 0), result(foreign),
		load(numberAt), jump(unix.BPF_JGE, x32, 0, 1), result(foreign),
	}
	byCall := slices.Clone(rules)
	slices.SortStableFunc(byCall, func(a, b Rule) int { return a.Call - b.Call })
	return appendSearch(slices.Grow(filter, 4*len(rules)), byCall)
}

// appendSearch finds a call's rules by halves. The kernel runs a filter for every call that there is when it is installed.
func appendSearch(code []unix.SockFilter, rules []Rule) []unix.SockFilter {
	const few = 8
	half := 0
	if len(rules) > few {
		half = slices.IndexFunc(rules, func(r Rule) bool { return r.Call == rules[len(rules)/2].Call })
	}
	if half > 0 {
		code = append(code, jump(unix.BPF_JGE, uint32(rules[half].Call), 0, 1), unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JA})
		lower := len(code)
		code = appendSearch(code, rules[:half])
		code[lower-1].K = uint32(len(code) - lower) // the jump over the lower half
		return appendSearch(code, rules[half:])
	}
	for _, rule := range rules {
		body := rule.body()
		code = append(code, jump(unix.BPF_JEQ, uint32(rule.Call), 0, len(body)))
		code = append(code, body...)
	}
	return append(code, result(Allow))
}

// body is built from its end, so that each test knows how far it is from the next rule.
func (r Rule) body() []unix.SockFilter {
	body := []unix.SockFilter{result(r.Action)}
	for _, t := range r.Tests {
		test := []unix.SockFilter{load(t.offset)}
		if t.mask != allBits {
			test = append(test, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: t.mask})
		}
		if t.equal {
			test = append(test, jump(unix.BPF_JEQ, t.value, 0, len(body)))
		} else {
			test = append(test, jump(unix.BPF_JEQ, t.value, len(body), 0))
		}
		body = append(test, body...)
	}
	if len(r.Tests) > 0 {
		body = append(body, load(numberAt))
	}
	return body
}

func load(offset uint32) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
}

// jump skips one number of instructions if the test holds, and the other if it does not.
func jump(test uint16, k uint32, ifSo, ifNot int) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: uint8(ifSo), Jf: uint8(ifNot)}
}

func result(a Action) unix.SockFilter {
	return unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: uint32(a)}
}

// Install binds the calling thread, and all that it starts. With unix.SECCOMP_FILTER_FLAG_NEW_LISTENER
// among the flags, it returns the listener.
func Install(filter []unix.SockFilter, flags uintptr) (listener int, err error) {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 would slow every command with a Spectre mitigation.
	flags |= unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return -1, errno
	}
	return int(fd), nil
}
