package proc

import (
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/unix"

	"loopsim/internal/seccomp"
	"loopsim/internal/vtime"
)

// A confinement is all that decides how rules are enforced. The zero value confines nothing.
type confinement struct {
	abi        int // of Landlock
	readOnly   bool
	network    bool // the machine's
	ownNetwork bool // the network namespace has only a loopback
	port       int  // with neither, the one port that may be reached, or 0
}

// restrictThread binds the calling thread, and all that it starts. It returns the listener of its filter, or -1.
func (k *keeper) restrictThread(readOnly bool) (listener int, err error) {
	rules := k.config.Rules
	if readOnly {
		rules = &k.config.ReadOnly
	}
	if rules == nil && !k.virtual() {
		return -1, nil
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return -1, os.NewSyscallError("no_new_privs", err)
	}
	if rules == nil {
		return k.installFilter(confinement{})
	}

	c := confinement{readOnly: readOnly, network: rules.Network, ownNetwork: k.ownNetwork()}
	if c.abi, err = LandlockABI(); err != nil {
		return -1, os.NewSyscallError("landlock", err)
	}
	if rules.MaxABI != 0 {
		c.abi = min(c.abi, rules.MaxABI)
	}
	if !c.network && !c.ownNetwork {
		c.port = k.port
	}
	if err := errors.Join(c.landlock(rules), keepCapabilities(0)); err != nil {
		return -1, err
	}
	return k.installFilter(c)
}

// installFilter has the keeper asked if it can. Only one filter of a thread can have a listener, so inside another sandbox it cannot.
func (k *keeper) installFilter(c confinement) (listener int, err error) {
	if !c.readOnly {
		if k.filter == nil || k.filtered != c {
			k.filter, k.filtered = c.compile(k.virtual(), true), c
		}
		listener, err = seccomp.Install(k.filter, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER)
		if !errors.Is(err, unix.EBUSY) {
			return listener, os.NewSyscallError("seccomp", err)
		}
	}
	_, err = seccomp.Install(c.compile(k.virtual(), false), 0)
	return -1, os.NewSyscallError("seccomp", err)
}

// compile makes the filter. With asks, the keeper gets the calls that it has to make or judge for a command.
func (c confinement) compile(virtual, asks bool) []unix.SockFilter {
	var timing []seccomp.Rule
	if virtual {
		timing = vtime.Rules()
	}
	if c.abi == 0 {
		if asks {
			timing = append(timing, seccomp.Each(seccomp.Notify, metadataCallNumbers(setsTimes)...)...)
		}
		return seccomp.Compile(timing, seccomp.Allow)
	}

	// Landlock does not cover modes, owners, times or attributes. The keeper changes those for a command, if it may.
	metadata := metadataCallNumbers(nil)
	if !asks {
		return seccomp.Compile(slices.Concat(c.filter(), timing, seccomp.Each(seccomp.Fail(unix.EPERM), metadata...)), refuse)
	}
	if c.port != 0 {
		metadata = append(metadata, unix.SYS_CONNECT) // nor does it know one host from another
	}
	return seccomp.Compile(slices.Concat(c.filter(), seccomp.Each(seccomp.Notify, metadata...), timing), refuse)
}

var refuse = seccomp.Fail(unix.EACCES)

// The requests of ioctl that set a file's attributes, as chattr does.
const (
	setExtendedFlags = 0x401c5820 // FS_IOC_FSSETXATTR
	setGeneration    = 0x40087602 // FS_IOC_SETVERSION
)

// filter closes what Landlock leaves open.
func (c confinement) filter() []seccomp.Rule {
	// A ring can make sockets and set attributes. The other calls are new, and programs do without them.
	rules := seccomp.Each(seccomp.Fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_SETXATTRAT, unix.SYS_REMOVEXATTRAT, unix.SYS_FILE_SETATTR)
	for _, request := range []uint32{unix.FS_IOC_SETFLAGS, setExtendedFlags, setGeneration, unix.FS_IOC_ENABLE_VERITY} {
		rules = append(rules, seccomp.On(unix.SYS_IOCTL, seccomp.Fail(unix.EPERM), seccomp.Is(1, request)))
	}
	if c.abi < abiTruncate {
		rules = append(rules, seccomp.On(unix.SYS_TRUNCATE, refuse), seccomp.On(unix.SYS_OPENAT2, seccomp.Fail(unix.ENOSYS)))
		for call, flags := range opens {
			rules = append(rules, // a file that is opened to be read can be emptied too
				seccomp.On(call, refuse, seccomp.Masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_RDONLY|unix.O_TRUNC)),
				seccomp.On(call, refuse, seccomp.Masked(flags, unix.O_ACCMODE|unix.O_TRUNC, unix.O_ACCMODE|unix.O_TRUNC)))
		}
	}
	if c.network {
		return rules
	}
	return append(rules, c.socketFilter()...)
}

// socketFilter allows only the sockets that cannot reach outside. Landlock has no rule for most kinds.
func (c confinement) socketFilter() (rules []seccomp.Rule) {
	const kind = 0xf // of a socket's type, without its flags
	allow := func(tests ...seccomp.Test) {
		rules = append(rules, seccomp.On(unix.SYS_SOCKET, seccomp.Allow, tests...))
	}
	if c.abi >= abiUnixSocket {
		allow(seccomp.Is(0, unix.AF_UNIX))
	} else {
		// Until Landlock can tell one Unix socket from another, there are none: one of them may be Docker's.
		// Even a pair for datagrams can send to any.
		rules = append(rules, seccomp.On(unix.SYS_SOCKETPAIR, refuse,
			seccomp.Not(seccomp.Masked(1, kind, unix.SOCK_STREAM)), seccomp.Not(seccomp.Masked(1, kind, unix.SOCK_SEQPACKET))))
	}
	if c.ownNetwork {
		allow(seccomp.Is(0, unix.AF_INET))
		allow(seccomp.Is(0, unix.AF_INET6))
		allow(seccomp.Is(0, unix.AF_NETLINK), seccomp.Is(2, unix.NETLINK_ROUTE)) // to list the interfaces
	}
	if c.port != 0 { // plain TCP is left to Landlock, and the ways round its rules are closed
		for _, protocol := range []uint32{0, unix.IPPROTO_TCP} {
			allow(seccomp.Is(0, unix.AF_INET), seccomp.Masked(1, kind, unix.SOCK_STREAM), seccomp.Is(2, protocol))
		}
		rules = append(rules,
			seccomp.On(unix.SYS_LISTEN, refuse), // it needs no bind, and Fast Open no connect
			seccomp.On(unix.SYS_SENDTO, refuse, seccomp.Has(3, unix.MSG_FASTOPEN)),
			seccomp.On(unix.SYS_SENDMSG, refuse, seccomp.Has(2, unix.MSG_FASTOPEN)),
			seccomp.On(unix.SYS_SENDMMSG, refuse, seccomp.Has(3, unix.MSG_FASTOPEN)))
	}
	return append(rules, seccomp.On(unix.SYS_SOCKET, refuse), seccomp.On(unix.SYS_SOCKETPAIR, refuse, seccomp.Not(seccomp.Is(0, unix.AF_UNIX))))
}

// keepCapabilities leaves the calling thread those that are given, and root its power over files, which Landlock bounds.
// The rest would let a command read other processes, make device nodes or load a module.
func keepCapabilities(more uint64) error {
	keep := more
	if os.Geteuid() == 0 {
		keep |= 1<<unix.CAP_CHOWN | 1<<unix.CAP_DAC_OVERRIDE | 1<<unix.CAP_FOWNER | 1<<unix.CAP_FSETID
	}
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var sets [2]unix.CapUserData
	if err := unix.Capget(&header, &sets[0]); err != nil {
		return os.NewSyscallError("capget", err)
	}
	for i, set := range sets {
		half := uint32(keep >> (32 * i))
		sets[i] = unix.CapUserData{Effective: set.Effective & half, Permitted: set.Permitted & half}
	}
	return os.NewSyscallError("capset", unix.Capset(&header, &sets[0]))
}
