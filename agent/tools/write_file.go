package tools

import "loopsim/agent"

type writeFileArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func writeFile() agent.Tool {
	return agent.Tool{
		Name:        "write_file",
		Description: "Create a file and its folders, or replace a file that you have read.",
		Params:      []agent.Param{pathParam, {Name: "content", Type: agent.String, Required: true, Help: "All that the file is to hold."}},
		Plan: agent.Decode(func(c *agent.Call, args writeFileArgs) (agent.Action, error) {
			return planChange(c, args.Path, "Wrote", func() (string, error) { return args.Content, nil })
		}),
	}
}
