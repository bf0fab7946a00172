package vtime

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// Each process has a page: a little memory of ours at the top of its stack. These are the offsets in it.
const (
	uptimeAt   = 0   // the monotonic clock, in nanoseconds
	dateAt     = 8   // the real-time clock, likewise
	readsAt    = 16  // how many more reads of a clock need no stop
	selfAt     = 24  // the page's own address, by which it can be recognised
	zeroAt     = 32  // a timespec of no time
	foreverAt  = 48  // a timespec that never comes
	oneAt      = 64  // the number 1
	rawReadsAt = 72  // how often the raw clock has been read, on amd64
	scratchAt  = 80  // for the results of injected calls
	filterAt   = 256 // for the filter of addFilter
	pageSize   = 768
)

const vdsoKey = 33 // AT_SYSINFO_EHDR

// furnish gives a process that has just run a program its page, and a vDSO that reads the time from there.
// It makes room by moving the tables of arguments, variables and auxiliary values down the stack.
func (s *Supervisor) furnish(t *thread) {
	p, r := t.process, t.registers()
	p.page = 0
	if !r.is64Bit() {
		return
	}
	tables, vdso := readTables(t, *r.stack())
	if tables == nil {
		return
	}
	p.name = path.Base(t.readString(binary.LittleEndian.Uint64(tables[8:])))
	p.builds, p.loadsPackages = slices.Contains(buildTools, p.name), p.name == "go"

	*r.stack() -= pageSize
	page := *r.stack() + uint64(len(tables))
	content := bytesOf(s.uptime(), s.dateFor(p), freeReads, int64(page), 0, 0, math.MaxInt32<<8, 0, 1, 0)
	if !t.write(*r.stack(), append(tables, content...)) {
		return
	}
	t.setRegisters(r)
	p.page = page
	if vdso == 0 { // then every read of a clock is a call
		return
	}
	for i, patch := range s.config.Patches {
		data := patch.Bytes
		if i == 0 {
			data = binary.LittleEndian.AppendUint64(slices.Clip(data), page)
		}
		_, _ = unix.PtracePokeText(t.id, uintptr(vdso+patch.Offset), data)
	}
}

// readTables returns argc, argv, envp and the auxiliary vector as they stand on a new stack, and the address of the vDSO.
func readTables(t *thread, stack uint64) (tables []byte, vdso uint64) {
	for size := 2 << 10; ; size *= 8 {
		data := make([]byte, size)
		data = data[:t.read(stack, data)]
		word := func(i int) uint64 { return binary.LittleEndian.Uint64(data[8*i:]) }
		words, i := len(data)/8, 1
		for ends := 0; i < words && ends < 2; i++ { // argv and envp each end in a null
			if word(i) == 0 {
				ends++
			}
		}
		for ; i+1 < words; i += 2 {
			switch word(i) {
			case vdsoKey:
				vdso = word(i + 1)
			case 0:
				return data[:8*(i+2)], vdso
			}
		}
		if len(data) < size {
			return nil, 0
		}
	}
}

// VDSOPatches works out, from this process's own vDSO, how to make that of another read its page.
// The first patch is the code. It takes the place of the section headers, which no loader reads.
func VDSOPatches() ([]Patch, error) {
	auxv, err := unix.Auxv()
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(auxv, func(pair [2]uintptr) bool { return pair[0] == vdsoKey })
	if i < 0 {
		return nil, nil
	}
	image := make([]byte, 16<<10)
	image = image[:copyMemory(unix.SYS_PROCESS_VM_READV, os.Getpid(), uint64(auxv[i][1]), image)]
	vdso, err := elf.NewFile(bytes.NewReader(image))
	if errors.Is(err, io.EOF) && len(image) == 0 {
		return nil, errors.New("the memory of a process cannot be read")
	}
	if err != nil {
		return nil, fmt.Errorf("read the vDSO: %w", err)
	}
	symbols, err := vdso.DynamicSymbols()
	if err != nil {
		return nil, fmt.Errorf("read the vDSO: %w", err)
	}

	const sectionsAt, sectionCountAt = 40, 60 // in the ELF header
	code := binary.LittleEndian.Uint64(image[sectionsAt:])
	patches := []Patch{{code, []byte(clockCode)}, {sectionCountAt, make([]byte, 4)}}
	for _, symbol := range symbols {
		if start, reads := clockFunctions[symbol.Name]; reads {
			patches = append(patches, Patch{symbol.Value, jump(symbol.Value, code+start, symbol.Size)})
		}
	}
	return patches, nil
}
