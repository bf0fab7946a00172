package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscallFilter closes what Landlock leaves open. Landlock has no rule for most
// kinds of socket, so the network is closed here on every kernel. Before it can
// tell one Unix socket from another, those go too: one of them may be Docker's.
func syscallFilter(network bool, abi int) []unix.SockFilter {
	const (
		number, arch, firstArgument = 0, 4, 16 // offsets in struct seccomp_data
		x32                         = 0x40000000
	)
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	// jump skips the given number of instructions if the test holds, or if it does not.
	jump := func(test uint16, k uint32, ifSo, ifNot uint8) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: k, Jt: ifSo, Jf: ifNot}
	}
	allow := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}
	refuse := unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EACCES)}

	// Other calling conventions number their calls differently.
	filter := []unix.SockFilter{
		load(arch), jump(unix.BPF_JEQ, auditArch, 1, 0), refuse,
		load(number), jump(unix.BPF_JGE, x32, 0, 1), refuse,
	}
	refuseCall := func(call uint32) { filter = append(filter, jump(unix.BPF_JEQ, call, 0, 1), refuse) }
	if abi < abiTruncate {
		refuseCall(unix.SYS_TRUNCATE)
	}
	if !network {
		refuseCall(unix.SYS_IO_URING_SETUP) // it can make sockets too
		if abi < abiUnixSocket {
			refuseCall(unix.SYS_SOCKET)
		} else {
			filter = append(filter,
				jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 3),
				load(firstArgument), jump(unix.BPF_JEQ, unix.AF_UNIX, 1, 0), refuse)
		}
	}
	return append(filter, allow)
}

// installFilter binds the calling thread only.
func installFilter(filter []unix.SockFilter) error {
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// Without SPEC_ALLOW, kernels before 5.16 would slow every command with a Spectre mitigation.
	_, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_SPEC_ALLOW, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return errno
	}
	return nil
}
