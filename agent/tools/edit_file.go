package tools

import (
	"errors"
	"fmt"
	"strings"

	"loopsim/agent"
)

// largestEdit bounds the memory that one edit takes.
const largestEdit = 64 << 20

type editFileArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_string"`
	New  string `json:"new_string"`
}

func editFile() agent.Tool {
	return agent.Tool{
		Name:        "edit_file",
		Description: "Replace one piece of text in a file that you have read.",
		Params: []agent.Param{
			pathParam,
			{Name: "old_string", Type: agent.String, Required: true, Help: "The text to replace. It must occur exactly once."},
			{Name: "new_string", Type: agent.String, Required: true, Help: "What goes in its place."},
		},
		Plan: agent.Decode(planEditFile),
	}
}

func planEditFile(c *agent.Call, args editFileArgs) (agent.Action, error) {
	if args.Old == "" {
		return agent.Action{}, errors.New("old_string is empty. Give the text to replace, or use write_file")
	}
	return planChange(c, args.Path, "Edited", func() (string, error) {
		data, size, err := c.Agent().Files.ReadFile(args.Path, 0, largestEdit)
		switch {
		case err != nil:
			return "", fileError(args.Path, err)
		case size > largestEdit:
			return "", fmt.Errorf("%s is over %d MiB. Edit it with a command such as sed", args.Path, largestEdit>>20)
		}
		content := string(data)
		switch first := strings.Index(content, args.Old); {
		case first < 0:
			return "", fmt.Errorf("old_string is not in %s. Read the file again, and copy the text exactly, with its spaces and line ends", args.Path)
		case first != strings.LastIndex(content, args.Old):
			return "", fmt.Errorf("old_string occurs more than once in %s. Add the lines around it until it is unique", args.Path)
		}
		return strings.Replace(content, args.Old, args.New, 1), nil
	})
}
