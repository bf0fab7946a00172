package fakemodel

import (
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABodyIsItsPartsWhateverCameBefore(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	var b body
	before, kept := "", 0
	for range 5000 {
		var parts []io.Reader
		var want string
		for range random.IntN(4) {
			part := []string{"", "a", "ab", "abc", "b"}[random.IntN(5)]
			parts, want = append(parts, strings.NewReader(part)), want+part
		}
		b.replace(io.MultiReader(parts...).(io.WriterTo))
		require.Equal(t, want, string(b.data))
		require.Equal(t, before[:b.kept], want[:b.kept])
		before, kept = want, kept+b.kept
	}
	require.Positive(t, kept)
}
