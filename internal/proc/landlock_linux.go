package proc

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The first versions of Landlock that cover these.
const (
	abiRefer      = 2
	abiTruncate   = 3
	abiTCP        = 4
	abiIoctl      = 5
	abiScopes     = 6
	abiUnixSocket = 9
)

// The rights over files.
const (
	resolveUnix = 1 << 16
	readRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_READ_DIR
	fileRights  = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_IOCTL_DEV | resolveUnix
)

// LandlockABI is the version of the kernel's Landlock.
func LandlockABI() (int, error) {
	abi, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, errno
	}
	return int(abi), nil
}

// CanHoldToPort says why [Keeper.Listen] cannot be the only thing that commands reach, or returns nil.
func CanHoldToPort() error {
	if abi, _ := LandlockABI(); abi < abiTCP && CanIsolate() != nil { // with an error it is 0
		return errNoPorts
	}
	return nil
}

var errNoPorts = errors.New("this system cannot hold a process to one port: that takes user namespaces, or Linux 6.7 or later")

// landlock confines the calling thread. It asks for exactly what the kernel has, and the seccomp filter makes up for the rest.
func (c confinement) landlock(rules *Rules) error {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: unix.LANDLOCK_ACCESS_FS_REFER - 1}
	for abi, right := range map[int]uint64{
		abiRefer: unix.LANDLOCK_ACCESS_FS_REFER, abiTruncate: unix.LANDLOCK_ACCESS_FS_TRUNCATE,
		abiIoctl: unix.LANDLOCK_ACCESS_FS_IOCTL_DEV, abiUnixSocket: resolveUnix,
	} {
		if c.abi >= abi {
			attributes.Handled_access_fs |= right
		}
	}
	if c.abi >= abiScopes {
		attributes.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if c.network {
		attributes.Handled_access_fs &^= resolveUnix
		attributes.Scoped &^= unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	if c.port != 0 {
		if c.abi < abiTCP {
			return errNoPorts
		}
		attributes.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP | unix.LANDLOCK_ACCESS_NET_CONNECT_TCP
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return os.NewSyscallError("landlock_create_ruleset", errno)
	}
	set := ruleset{fd: fd, handled: attributes.Handled_access_fs}
	defer unix.Close(int(fd))

	err := errors.Join(set.grant(rules.Read, readRights), set.grant(rules.Write, ^uint64(0)), set.grantPort(c.port))
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_restrict_self", errno)
	}
	return nil
}

type ruleset struct {
	fd      uintptr
	handled uint64
}

// grant passes over a path that does not exist, such as a device that a container lacks.
func (s ruleset) grant(paths []string, rights uint64) error {
	for _, path := range slices.Compact(paths) {
		fd, err := unix.Open(path, unix.O_PATH|unix.O_CLOEXEC, 0)
		if errors.Is(err, unix.ENOENT) {
			continue
		}
		if err == nil {
			err = s.grantFile(fd, rights)
			unix.Close(fd)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	return nil
}

func (s ruleset) grantFile(fd int, rights uint64) error {
	var stat unix.Stat_t
	if err := unix.Fstat(fd, &stat); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := unix.LandlockPathBeneathAttr{Allowed_access: rights & s.handled, Parent_fd: int32(fd)}
	return s.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&rule))
}

func (s ruleset) grantPort(port int) error {
	const netPort = 2 // LANDLOCK_RULE_NET_PORT
	if port == 0 {
		return nil
	}
	return s.add(netPort, unsafe.Pointer(&[2]uint64{unix.LANDLOCK_ACCESS_NET_CONNECT_TCP, uint64(port)}))
}

func (s ruleset) add(kind uintptr, rule unsafe.Pointer) error {
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, s.fd, kind, uintptr(rule), 0, 0, 0); errno != 0 {
		return os.NewSyscallError("landlock_add_rule", errno)
	}
	return nil
}
