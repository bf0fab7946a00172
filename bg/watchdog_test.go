package bg

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestQuestion(t *testing.T) {
	for _, line := range []string{
		"Go on? (y/n)", "Do you want to continue? [Y/n]", "Proceed (y/N):", "Are you sure (yes/no/[fingerprint])?", "Password:",
		"[sudo] password for me:", "Enter passphrase for key 'id':", "Press ENTER to continue", "Which one?", "Project name? (app)",
		"Enter a name:", "是否继续？", "请输入密码：",
	} {
		assert.Equal(t, line, question([]byte(strings.Repeat("earlier\n", 100)+"\x1b[1m"+line+"\x1b[0m ")))
	}
	for _, output := range []string{
		"", "compiling", "Listening on http://localhost:8080/", ">>> ", "Results:", "Go on? (y/n) y\nworking\n", "password: accepted", "compressing 3/10",
	} {
		assert.Empty(t, question([]byte(output)), output)
	}
}
