// Command filesystem is the tool loop of an agent that uses a real MCP server and asks Callward before
// each call. README.md walks through it.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/callward-dev/callward/client"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// serverName is the server's name in Callward, and so the prefix of its tools.
const serverName = "files"

var errUsage = errors.New("usage: filesystem [-dir DIR] register | call TOOL ARGUMENTS_JSON")

func main() {
	dir := flag.String("dir", ".", "the folder that the MCP server serves")
	program := flag.String("server", "mcp-server-filesystem", "the MCP server's program")
	flag.Parse()
	if err := run(context.Background(), exec.Command(*program, *dir), flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, server *exec.Cmd, args []string) error {
	callward := client.New(cmp.Or(os.Getenv("CALLWARD_URL"), "http://127.0.0.1:8787"), os.Getenv("CALLWARD_TOKEN"))
	agent := mcp.NewClient(&mcp.Implementation{Name: "example", Version: "1"}, nil)
	files, err := agent.Connect(ctx, &mcp.CommandTransport{Command: server}, nil)
	if err != nil {
		return err
	}
	defer files.Close()
	switch {
	case len(args) == 1 && args[0] == "register":
		return register(ctx, callward, files)
	case len(args) == 3 && args[0] == "call":
		return call(ctx, callward, files, args[1], jsontext.Value(args[2]))
	default:
		return errUsage
	}
}

// register gives Callward the server's tool list, schemas and all. It needs a developer's key.
func register(ctx context.Context, callward *client.Client, files *mcp.ClientSession) error {
	record := skill.Record{Name: serverName, Kind: skill.KindMCPServer, Source: skill.SourceBYOMCP, Learnt: true}
	var tools []*mcp.Tool
	for tool, err := range files.Tools(ctx, nil) {
		if err != nil {
			return err
		}
		tools, record.AllowedTools = append(tools, tool), append(record.AllowedTools, tool.Name)
	}
	var err error
	if record.Manifest, err = json.Marshal(mcp.ListToolsResult{Tools: tools}, json.Deterministic(true)); err != nil {
		return err
	}
	stored, err := callward.RegisterSkill(ctx, wire.Registration{Record: record})
	if err != nil {
		return err
	}
	fmt.Printf("Registered %s with %d tools: %s, mode %s.\n", serverName, len(tools), stored.ScanVerdict, stored.Skill.Mode)
	return nil
}

// call asks Callward, and makes the call only if the answer lets it run. An error is no such answer.
func call(ctx context.Context, callward *client.Client, files *mcp.ClientSession, tool string, arguments jsontext.Value) error {
	decision, err := callward.Evaluate(ctx, wire.Call{Tool: serverName + "." + tool, Arguments: arguments})
	switch {
	case err != nil:
		return err
	case decision.Verdict == wire.PendingApproval:
		return fmt.Errorf("held as %s: %s", decision.ApprovalID, decision.Message)
	case !decision.Verdict.Runs():
		return fmt.Errorf("denied (%s): %s", decision.Permission.Reason, decision.Message)
	case decision.Verdict == wire.Sanitize:
		arguments = decision.Arguments
	}
	result, err := files.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return err
	}
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			fmt.Println(text.Text)
		}
	}
	if result.IsError {
		return errors.New("the tool failed")
	}
	return nil
}
