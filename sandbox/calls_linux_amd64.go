package sandbox

import "golang.org/x/sys/unix"

const auditArch = unix.AUDIT_ARCH_X86_64

// olderTimeouts are the calls with a timeout that newer architectures do without.
var olderTimeouts = []timeoutArgument{
	{unix.SYS_SELECT, 4, pointer},
	{unix.SYS_POLL, 2, milliseconds},
	{unix.SYS_EPOLL_WAIT, 3, milliseconds},
}
