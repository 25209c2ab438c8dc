package main

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// operation is a route or a command, which benchScale times on both workspaces.
type operation struct {
	name string
	runs int
	goal target
	// prepare returns the work to time, which checks its own answer.
	prepare func(sized) func()
}

// flat is the goal of work whose size does not depend on the workspace's.
var flat = atMost(3)

// linear is the goal of work that is a hundred times larger in the large workspace.
var linear = atMost(120)

var operations = []operation{
	read("/skills", flat, "service0"),
	read("/skills?mode=block", flat, `"items":[]`),
	read("/skills?search=service99", linear, "service99"),
	read("/skills/1", flat, "action0_run"),
	read("/skills/1/reputation", flat, "next_cursor"),
	read("/observed", flat, "items"),
	read("/approvals?state=pending", flat, "items"),
	read("/keys", flat, "bench"),
	read("/events", flat, "actor"),
	read("/events?tool=service1.action1_run&verdict=deny", flat, "items"),
	read("/events?run_id=run-7", flat, "run-7"),
	read("/events?type=policy_updated", flat, "policy_updated"),
	read("/events?skill=nobody", flat, `"items":[]`),
	read("/activity", flat, "deny"),
	read("/policies/default", linear, "rule-0"),
	{"register, review, rescan and remove a skill", 9, flat, func(s sized) func() {
		return func() {
			added := must(s.admin.RegisterSkill(s.b.ctx, largeRecord(rand.Text(), 5))).Skill
			must(s.admin.ReviewSkill(s.b.ctx, added.ID, wire.ReviewRequest{Mode: skill.ModeBlock, Digest: added.Digest}))
			s.b.expect(must(s.admin.RescanSkill(s.b.ctx, added.ID)).Skill.Mode == skill.ModeBlock, "the review was lost")
			s.b.check(s.admin.RemoveSkill(s.b.ctx, added.ID))
		}
	}},
	{"register and call a server of 2,000 tools", 1, linear, func(s sized) func() {
		registration := largeRecord(rand.Text(), s.w.rules/10)
		return func() {
			added := must(s.admin.RegisterSkill(s.b.ctx, registration)).Skill
			s.b.expect(must(s.admin.Evaluate(s.b.ctx, wire.Call{Tool: added.Name + ".tool1"})).Permission.Reason == wire.ReasonArgumentsInvalid, "its schema was not enforced")
			s.b.check(s.admin.RemoveSkill(s.b.ctx, added.ID))
		}
	}},
	{"save the policy", 1, linear, func(s sized) func() {
		text := strings.Replace(string(s.w.policy()), `"rule-1"`, `"`+rand.Text()+`"`, 1)
		return func() { must(s.admin.PutPolicy(s.b.ctx, wire.DefaultPolicy, []byte(text))) }
	}},
	{"create a key, open a session, revoke both", 9, flat, func(s sized) func() {
		return func() {
			key := must(s.admin.CreateKey(s.b.ctx, wire.KeyRequest{Name: "brief"}))
			must(s.client(key.Token).OpenSession(s.b.ctx, wire.SessionRequest{}))
			s.b.check(s.admin.RevokeKey(s.b.ctx, key.ID))
		}
	}},
	{"hold, approve and run a call", 9, flat, func(s sized) func() {
		call := s.w.calls()[1].Call
		return func() {
			call.Skill, call.RunID = "unregistered", rand.Text()
			must(s.admin.Approve(s.b.ctx, must(s.admin.Evaluate(s.b.ctx, call)).ApprovalID, wire.Answer{}))
			s.b.expect(must(s.admin.Evaluate(s.b.ctx, call)).Verdict == wire.Allow, "the approved call did not run")
		}
	}},
	{"preview and verify a call", 9, flat, func(s sized) func() {
		call := s.w.calls()[1].Call
		return func() {
			claim := wire.Claim{Permission: must(json.Marshal(must(s.admin.Preview(s.b.ctx, call)).Permission)), Arguments: call.Arguments}
			s.b.expect(must(s.admin.Verify(s.b.ctx, claim)).Valid, "a true document was refused")
		}
	}},
	{"evaluate an argument of 10 MiB", 3, linear, func(s sized) func() {
		call := s.w.calls()[1].Call
		call.Arguments = fmt.Appendf(nil, `{"amount":1,"currency":"EUR","note":%q}`, strings.Repeat("The parcel was late. ", s.w.skills*50))
		return func() { s.b.expect(must(s.admin.Evaluate(s.b.ctx, call)).Verdict == wire.Allow, "it was not allowed") }
	}},
	command(flat, "service1", "check", "service1.action1_run", `{"amount":1,"currency":"EUR"}`),
	command(flat, "deny", "events", "--verdict", "deny"),
	command(flat, "action1_run", "skill", "show", "service1"),
	command(flat, "Ready", "doctor"),
	command(linear, "service99", "skill", "list"),
	{"`callward backup`", 1, linear, func(s sized) func() {
		return func() {
			path := filepath.Join(s.home, "backup")
			s.b.check(s.command("backup", path).Run())
			s.b.check(os.Remove(path))
		}
	}},
}

// read is a GET whose answer has some text.
func read(path string, goal target, wanted string) operation {
	return operation{"`GET " + path + "`", 9, goal, func(s sized) func() {
		return func() { s.b.expectText(s.get("/api/workspace/firewall"+path), wanted) }
	}}
}

func command(goal target, wanted string, args ...string) operation {
	return operation{"`callward " + strings.Join(args[:min(2, len(args))], " ") + "`", 3, goal, func(s sized) func() {
		return func() {
			cmd := s.command(args...)
			cmd.Env = append(cmd.Env, "CALLWARD_TOKEN="+s.adminToken)
			s.b.expectText(string(must(cmd.Output())), wanted)
		}
	}}
}

func (b *bench) expectText(answer, wanted string) {
	b.expect(strings.Contains(answer, wanted), "%.200s has no %s", answer, wanted)
}

// get returns the body of a successful GET with the admin key.
func (n *node) get(path string) string {
	request := must(http.NewRequestWithContext(n.b.ctx, http.MethodGet, n.URL+path, nil))
	request.Header = bearer(n.adminToken)
	response, err := n.admin.HTTP.Do(request)
	n.b.check(err)
	defer response.Body.Close()
	body := string(must(io.ReadAll(response.Body)))
	n.b.expect(response.StatusCode == http.StatusOK, "%s: %s", path, body)
	return body
}
