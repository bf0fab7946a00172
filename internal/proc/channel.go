package proc

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"reflect"
	"slices"

	"golang.org/x/sys/unix"
)

// MostDescriptors can come with one message.
const MostDescriptors = 250

// A channel carries messages and descriptors over a Unix socket. The two sides take turns.
type channel struct {
	fd       int
	in       *bufio.Reader
	message  []byte // the last one: four bytes for its length, then its values
	control  []byte
	received []int
}

func newChannel(fd int) *channel {
	c := &channel{fd: fd, control: make([]byte, unix.CmsgSpace(4*MostDescriptors))}
	c.in = bufio.NewReader(c)
	return c
}

func send[T request | reply](c *channel, message *T, fds []int) error {
	c.message = appendValue(append(c.message[:0], 0, 0, 0, 0), reflect.ValueOf(message).Elem())
	binary.NativeEndian.PutUint32(c.message, uint32(len(c.message)))
	var rights []byte
	if len(fds) > 0 {
		rights = unix.UnixRights(fds...)
	}
	for rest := c.message; len(rest) > 0; {
		n, err := unix.SendmsgN(c.fd, rest, rights, nil, noSignal)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		rest, rights = rest[n:], nil
	}
	return nil
}

func receive[T request | reply](c *channel) (message *T, fds []int, err error) {
	length, err := c.in.Peek(4)
	if err != nil {
		return nil, nil, err
	}
	size := int(binary.NativeEndian.Uint32(length))
	message, c.message = new(T), slices.Grow(c.message[:0], size)[:size]
	if _, err = io.ReadFull(c.in, c.message); err == nil {
		_, err = readValue(c.message[4:], reflect.ValueOf(message).Elem())
	}
	fds, c.received = c.received, nil
	return message, fds, err
}

// Read implements io.Reader, and keeps the descriptors that it meets.
func (c *channel) Read(p []byte) (int, error) {
	n, size, flags, _, err := unix.Recvmsg(c.fd, p, c.control, closeOnExec)
	switch {
	case errors.Is(err, unix.EINTR):
		return c.Read(p)
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	case flags&unix.MSG_CTRUNC != 0:
		return 0, unix.EMFILE
	}
	messages, err := unix.ParseSocketControlMessage(c.control[:size])
	for _, m := range messages {
		fds, _ := unix.ParseUnixRights(&m) // nothing else is sent
		for _, fd := range fds {
			if closeOnExec == 0 {
				unix.CloseOnExec(fd)
			}
		}
		c.received = append(c.received, fds...)
	}
	return n, err
}

func closeAll(fds []int) {
	for _, fd := range fds {
		unix.Close(fd)
	}
}
