package client_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/callward-dev/callward/client"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

func Example() {
	ctx := context.Background()
	callward := client.New(os.Getenv("CALLWARD_URL"), os.Getenv("CALLWARD_TOKEN"))
	record := skill.Record{Name: "notes", AllowedTools: []string{"read_note", "delete_note"}}
	if _, err := callward.RegisterSkill(ctx, wire.Registration{Record: record}); err != nil {
		log.Fatal(err)
	}

	// The agent gets a session that may only read.
	session, err := callward.OpenSession(ctx, wire.SessionRequest{Tools: []string{"read_*"}})
	if err != nil {
		log.Fatal(err)
	}
	agent := client.New(callward.URL(), session.Token)
	for _, tool := range record.AllowedTools {
		decision, err := agent.Evaluate(ctx, wire.Call{Tool: tool, Arguments: []byte(`{"id": 7}`)})
		if err != nil {
			log.Fatal(err) // No answer is no permission.
		}
		fmt.Println(tool, decision.Verdict.Runs())
	}
	// Output:
	// read_note true
	// delete_note false
}
