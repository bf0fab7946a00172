package fakemodel_test

import (
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/tidwall/gjson"

	"loopsim/fakemodel"
)

// A Go test mounts the fake, and points the agent under test at its URL.
func ExampleServer() {
	var script fakemodel.Script
	if err := script.Add("example:1", []string{"-sees", "files", "call", "bash", `{"command":"ls"}`}); err != nil {
		log.Fatal(err)
	}
	server := httptest.NewServer(fakemodel.NewServer(&script))
	defer server.Close()

	resp, err := http.Post(server.URL+"/v1/chat/completions", "application/json",
		strings.NewReader(`{"model":"any","messages":[{"role":"user","content":"List the files."}]}`))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	fmt.Println(gjson.GetBytes(body, "choices.0.message.tool_calls.0.function"))
	fmt.Println(script.Unused())
	// Output:
	// {"name":"bash","arguments":"{\"command\":\"ls\"}"}
	// <nil>
}
