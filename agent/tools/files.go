package tools

import (
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"loopsim/agent"
	"loopsim/internal/text"
	"loopsim/sandbox"
)

var pathParam = agent.Param{Name: "path", Type: agent.String, Required: true, Help: "The file, absolute or from the project's folder."}

func locate(c *agent.Call, path string) (sandbox.Location, error) {
	if path == "" {
		return sandbox.Location{}, errors.New("path is empty. Name a file")
	}
	at, err := c.Agent().Files.Locate(path)
	return at, fileError(path, err)
}

// planChange plans a call that replaces a file by what content returns.
func planChange(c *agent.Call, path, done string, content func() (string, error)) (agent.Action, error) {
	at, err := locate(c, path)
	confined := c.Agent().Settings.Sandbox
	switch {
	case err != nil:
		return agent.Action{}, err
	case confined && !at.Writable:
		return agent.Action{}, fileError(path, sandbox.ErrOutside)
	case at.Exists && !c.Knows(at.Path):
		return agent.Action{}, fmt.Errorf("%s exists, and you have not read it. Call read_file first, so that nothing in it is lost", path)
	}
	action, _ := instant(c, func() (string, error) {
		data, err := content()
		if err != nil {
			return "", err
		}
		if err := c.Agent().Files.WriteFile(at.Path, []byte(data)); err != nil {
			return "", fileError(path, err)
		}
		c.Know(at.Path)
		return done + " " + path + " (" + text.Count(len(data), "byte") + ").", nil
	})
	// Outside the project, ask as for a command. In .git, a file can name a program for `git status` to run unasked.
	if !at.Writable || strings.Contains(strings.ToLower(at.Path)+"/", "/.git/") {
		action.Confirm = "write " + at.Path
	}
	return action, nil
}

// fileError words an error for the model, with the path as the model gave it.
func fileError(path string, err error) error {
	path = text.Abridge(path, 300)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sandbox.ErrOutside):
		return fmt.Errorf("%s is %w: permission denied. Use a path in the project's folder", path, err)
	case errors.Is(err, fs.ErrNotExist):
		return fmt.Errorf("%s does not exist. List its folder with ls, or create it with write_file", path)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("%s: %w. Check the path with ls -l", path, err)
}
