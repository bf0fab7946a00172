package agent

import (
	"strings"
	"unicode"
)

// A Command is a line that the agent acts on itself, and the model does not see.
type Command struct {
	Name, Usage, Help string
	run               func(a *Agent, rest string)
}

// Commands lists the slash commands. Any other line is a prompt, even one that starts with a path.
func Commands() []Command {
	return []Command{
		{"/q", "/q TEXT", "Queue TEXT for a turn of its own, after the present one.", (*Agent).enqueue},
		{"/jobs", "/jobs", "List the background jobs.", func(a *Agent, _ string) { a.inform(a.Jobs.List()) }},
		{"/goal", "/goal [[-budget TOKENS] TEXT | pause | resume | clear]", "Show the goal, set one, or change its state.",
			func(a *Agent, rest string) { a.Goal.command(rest) }},
		{"/help", "/help", "List these commands.", (*Agent).help},
		{"/exit", "/exit", "End every job, and quit.", func(a *Agent, _ string) { a.Shutdown() }},
	}
}

// command reports whether line was a slash command, and runs it if so.
func (a *Agent) command(line string) bool {
	name, rest := firstWord(line)
	if !strings.HasPrefix(name, "/") {
		return false
	}
	for _, c := range Commands() {
		if c.Name == name {
			c.run(a, rest)
			return true
		}
	}
	return false
}

func (a *Agent) enqueue(line string) {
	if line == "" {
		a.inform("Say what to queue: /q TEXT.")
		return
	}
	a.Goal.release()
	a.queued = append(a.queued, line)
	a.wake()
}

func (a *Agent) help(string) {
	var b strings.Builder
	for _, c := range Commands() {
		b.WriteString(c.Usage + "\n    " + c.Help + "\n")
	}
	a.inform(b.String() + "Ctrl+C ends the turn and spares background jobs. Ctrl+B moves the running command to the background.")
}

func firstWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexFunc(s, unicode.IsSpace); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}
