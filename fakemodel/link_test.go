package fakemodel_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"loopsim/agent"
	"loopsim/fakemodel"
	"loopsim/internal/settings"
)

var wires = []settings.Wire{settings.WireDirect, settings.WireOpenAI, settings.WireResponses, settings.WireAnthropic}

func onEachWire(t *testing.T, test func(t *testing.T, wire settings.Wire)) {
	t.Helper()
	for _, wire := range wires {
		t.Run(string(wire), func(t *testing.T) { test(t, wire) })
	}
}

func script(t testing.TB, lines ...[]string) *fakemodel.Script {
	t.Helper()
	s := &fakemodel.Script{}
	for i, words := range lines {
		require.NoError(t, s.Add(fmt.Sprintf("s.txtar:%d", i+1), words))
	}
	return s
}

func words(w ...string) []string { return w }

func user(text string) agent.Message { return agent.Message{Role: agent.RoleUser, Text: text} }

func request(history ...agent.Message) *agent.Request {
	return &agent.Request{
		Agent: "main", System: "Be brief.", History: history,
		Tools: []agent.ToolSpec{{Name: "bash", Description: "Run a <command>.", Parameters: []byte("{\n\t\"type\": \"object\"\n}")}},
	}
}

// follow adds a reply to the history, and a result for each of its calls.
func follow(req *agent.Request, reply agent.Reply, result string) {
	req.History = append(req.History, agent.Message{Role: agent.RoleAssistant, Text: reply.Text, Calls: reply.Calls, Carry: reply.Carry})
	for _, c := range reply.Calls {
		req.History = append(req.History, agent.Message{Role: agent.RoleTool, CallID: c.ID, Text: result})
	}
}

func TestConversationIsTheSameOnEveryWire(t *testing.T) {
	onEachWire(t, func(t *testing.T, wire settings.Wire) {
		s := script(t,
			words("-text", "看看 <this>", "call", "bash", `{"command": "a && b"}`, "bash", `{}`),
			words("-sees", `^done\ndone\nnotice$`, "say", "好了"),
		)
		link, req := fakemodel.Connect(wire, s), request(user("go"))

		out, err := link.Exchange(req)
		require.NoError(t, err)
		assert.Equal(t, fakemodel.Outcome{Reply: agent.Reply{
			Text:  "看看 <this>",
			Calls: []agent.ToolCall{{ID: "call_1", Tool: "bash", Args: `{"command": "a && b"}`}, {ID: "call_2", Tool: "bash", Args: `{}`}},
			Usage: agent.Usage{Input: 16, Output: 15},
		}}, out)

		follow(req, out.Reply, "done")
		req.History = append(req.History, user("notice"))
		out, err = link.Exchange(req)
		require.NoError(t, err)
		assert.Equal(t, fakemodel.Outcome{Reply: agent.Reply{Text: "好了", Usage: agent.Usage{Input: 46, Output: 6}}}, out)
		require.NoError(t, s.Unused())
	})
}
