package agent

import (
	"encoding/json"
	"slices"
)

// A Toolbox is a set of tools with their schemas worked out. It never changes, so
// any number of conversations can share one.
type Toolbox struct{ main, sub toolset }

// toolset is the tools of one kind of thread.
type toolset struct {
	byName map[string]*Tool
	names  []string
	specs  []ToolSpec
	json   string // of specs
}

// Has reports whether there is a tool of that name.
func (b *Toolbox) Has(name string) bool { return b.main.byName[name] != nil }

// NewToolbox returns a toolbox of these tools. Of two with one name, the later is kept.
func NewToolbox(tools ...Tool) *Toolbox {
	box := &Toolbox{main: toolset{byName: map[string]*Tool{}}, sub: toolset{byName: map[string]*Tool{}}}
	for i, tool := range tools {
		if slices.ContainsFunc(tools[i+1:], func(later Tool) bool { return later.Name == tool.Name }) {
			continue
		}
		spec := tool.spec()
		box.main.add(&tool, spec)
		if !tool.MainOnly {
			box.sub.add(&tool, spec)
		}
	}
	box.main.json, box.sub.json = string(mustJSON(box.main.specs)), string(mustJSON(box.sub.specs))
	return box
}

func (s *toolset) add(tool *Tool, spec ToolSpec) {
	s.byName[tool.Name] = tool
	s.names = append(s.names, tool.Name)
	s.specs = append(s.specs, spec)
}

func (t *Tool) spec() ToolSpec {
	schema := struct {
		Type       string           `json:"type"`
		Properties map[string]Param `json:"properties"`
		Required   []string         `json:"required,omitempty"`
	}{Type: "object", Properties: map[string]Param{}}
	for _, p := range t.Params {
		schema.Properties[p.Name] = p
		if p.Required {
			schema.Required = append(schema.Required, p.Name)
		}
	}
	return ToolSpec{Name: t.Name, Description: t.Description, Parameters: mustJSON(schema)}
}

// mustJSON is for values made of strings only.
func mustJSON[T any](v T) []byte {
	data, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return data
}
