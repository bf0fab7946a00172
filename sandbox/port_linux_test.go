package sandbox

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func TestOnePortIsOpen(t *testing.T) {
	if err := CanHoldToPort(); err != nil {
		t.Skip(err)
	}
	listen := func() *unix.SockaddrInet4 {
		l, err := net.Listen("tcp4", "127.0.0.1:0")
		require.NoError(t, err)
		t.Cleanup(func() { l.Close() })
		return &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: l.Addr().(*net.TCPAddr).Port}
	}
	granted, other := listen(), listen()
	withSocket := func(use func(fd int) error) func() error {
		return func() error {
			fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
			if err != nil {
				t.Error(err) // this is not the test's goroutine
				return nil
			}
			defer unix.Close(fd)
			return use(fd)
		}
	}
	closed := map[string]func() error{
		"another port":  connect(unix.AF_INET, unix.SOCK_STREAM, 0, other),
		"UDP":           connect(unix.AF_INET, unix.SOCK_DGRAM, 0, granted),
		"Multipath TCP": connect(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP, other),
		"IPv6":          connect(unix.AF_INET6, unix.SOCK_STREAM, 0, &unix.SockaddrInet6{Addr: [16]byte(net.IPv6loopback), Port: granted.Port}),
		"bind":          withSocket(func(fd int) error { return unix.Bind(fd, &unix.SockaddrInet4{Addr: granted.Addr}) }),
		"listen":        withSocket(func(fd int) error { return unix.Listen(fd, 1) }),
		"Fast Open":     withSocket(func(fd int) error { return unix.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, other) }),
		"with sendmsg":  withSocket(func(fd int) error { return unix.Sendmsg(fd, []byte("x"), nil, other, unix.MSG_FASTOPEN) }),
	}
	for _, abi := range []int{0, abiTCP} {
		s := open(t, Policy{Port: uint16(granted.Port), maxABI: abi})
		require.NoError(t, inside(t, s, connect(unix.AF_INET, unix.SOCK_STREAM, 0, granted)))
		require.NoError(t, inside(t, s, connect(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_TCP, granted)))
		for name, way := range closed {
			require.ErrorIs(t, inside(t, s, way), unix.EACCES, name)
		}
	}
	require.ErrorContains(t, open(t, Policy{Port: uint16(granted.Port), maxABI: abiTCP - 1}).prepare(), "Linux 6.7")
}
