package scenarios

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"loopsim/internal/text"
	"loopsim/sandbox"
)

// unescape reads the escapes of a Go string, and two more: a backslash at the end of
// a line joins it to the next, and \$WORK, \$HOME and \$TMPDIR are the scenario's folders.
func (f *folders) unescape(s string) (string, error) {
	extra := [][2]string{{"\\\n", ""}, {`\$WORK`, f.work}, {`\$HOME`, f.home}, {`\$TMPDIR`, f.temp}}
	var plain []byte
escapes:
	for {
		i := strings.IndexByte(s, '\\')
		if i < 0 {
			return string(plain) + s, nil
		}
		plain, s = append(plain, s[:i]...), s[i:]
		for _, pair := range extra {
			if rest, ok := strings.CutPrefix(s, pair[0]); ok {
				plain, s = append(plain, pair[1]...), rest
				continue escapes
			}
		}
		r, multibyte, rest, err := strconv.UnquoteChar(s, '"')
		switch {
		case err != nil:
			return "", fmt.Errorf("%q starts with an unknown escape: write a backslash as \\\\", text.Abridge(s, 20))
		case multibyte:
			plain = utf8.AppendRune(plain, r)
		default:
			plain = append(plain, byte(r))
		}
		s = rest
	}
}

func (r *run) unescape(files []string) error {
	for _, file := range files {
		plain, err := r.folders.unescape(r.ts.ReadFile(file))
		if err == nil {
			err = sandbox.WithoutForks(func() error { return os.WriteFile(r.ts.MkAbs(file), []byte(plain), 0o666) })
		}
		if err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
	}
	return nil
}
