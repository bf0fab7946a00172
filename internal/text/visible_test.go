package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestPlainASCIIJudgesEveryByteInEveryPlace(t *testing.T) {
	for _, filler := range []string{" ", "~", "\n", "\t"} {
		for b := range 256 {
			for at := range 10 {
				s := []byte(strings.Repeat(filler, 10))
				s[at] = byte(b)
				require.Equal(t, b >= ' ' && b <= '~' || b == '\n' || b == '\t', isPlainASCII(string(s)), "%q", s)
			}
		}
	}
}
