package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// syscallFilter closes what Landlock leaves open. Landlock has no rule for most
// kinds of socket, so the network is closed here on every kernel. Before it can
// tell one Unix socket from another, those go too: one of them may be Docker's.
// With onePort, plain TCP is left to Landlock's rules, and the ways round those are closed.
func syscallFilter(network, onePort bool, abi int) []unix.SockFilter {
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
	if onePort {
		argument := func(i uint32) unix.SockFilter { return load(firstArgument + 8*i) }
		refuseCall(unix.SYS_LISTEN) // it needs no bind
		for _, send := range [][2]uint32{{unix.SYS_SENDTO, 3}, {unix.SYS_SENDMSG, 2}, {unix.SYS_SENDMMSG, 3}} {
			filter = append(filter, // Fast Open needs no connect
				jump(unix.BPF_JEQ, send[0], 0, 4), argument(send[1]), jump(unix.BPF_JSET, unix.MSG_FASTOPEN, 0, 1), refuse, allow)
		}
		filter = append(filter,
			jump(unix.BPF_JEQ, unix.SYS_SOCKET, 0, 10),
			argument(0), jump(unix.BPF_JEQ, unix.AF_INET, 0, 7),
			argument(1), unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: ^uint32(unix.SOCK_NONBLOCK | unix.SOCK_CLOEXEC)},
			jump(unix.BPF_JEQ, unix.SOCK_STREAM, 0, 4),
			argument(2), jump(unix.BPF_JEQ, 0, 1, 0), jump(unix.BPF_JEQ, unix.IPPROTO_TCP, 0, 1), allow,
			load(number))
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
