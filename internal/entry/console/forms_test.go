package console_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/callward-dev/callward/internal/testing/apptest"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

func TestInUseAFormSentTwiceActsOnce(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		expectKeys := func(name string, want int) {
			t.Helper()
			keys, err := s.admin.Keys(t.Context(), wire.Paging{})
			must(t, err)
			for _, key := range keys.Items {
				if key.Name == name {
					want--
				}
			}
			if want != 0 {
				t.Fatalf("there are %d keys too many named %s", -want, name)
			}
		}
		b := s.person("ann", "/settings/keys")
		b.fill("name", "twice")
		at := b.placeOf(named("Create key"))
		b.loads(func() {
			began := time.Now()
			b.clickAt(at, began)
			time.Sleep(120 * time.Millisecond)
			b.clickAt(at, began.Add(120*time.Millisecond))
		})
		b.rest()
		expectKeys("twice", 1)
		b.sees(".secret", "cw_")

		b.open("/settings")
		b.clickTwice("Observe mode")
		b.rest()
		if settings, err := s.admin.Settings(t.Context()); err != nil || !settings.ObserveMode {
			t.Fatalf("a double click on a switch left %+v, %v", settings, err)
		}

		b.open("/settings/keys")
		b.fill("name", "unanswered")
		s.losesAnswers.Store(true)
		b.clickOn(named("Create key"))
		b.sees("#unsent:not([hidden])", "safe to send it again")
		s.losesAnswers.Store(false)
		// The list gains the key by itself, which moves the button.
		b.sees("main table", "unanswered")
		b.follow("Create key")
		b.sees("#done", "not done again")
		expectKeys("unanswered", 1)
	})
}

func TestInUseWhatWasTypedIsKept(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		ann := s.key("ann", wire.RoleAdmin)
		b := s.browserOf(ann, "/settings/webhooks")
		b.fill("url", "ftp://127.0.0.1/hook")
		b.tick("[value=skill_degraded]")
		b.follow("Add webhook")
		if url, ticked := b.value("[name=url]"), eval[int](b, `document.querySelectorAll("[name=events]:checked").length`); url != "ftp://127.0.0.1/hook" || ticked != 2 {
			t.Errorf("a refused form has %q and %d events", url, ticked)
		}

		const text = "# An hour's work.\nrules: []\n"
		b.open("/policy")
		b.fill("text", text)
		s.losesForms.Store(true)
		b.clickOn(named("Save new version"))
		b.sees("#unsent:not([hidden])", "What you typed is kept")
		s.losesForms.Store(false)

		must(t, s.admin.RevokeKey(t.Context(), ann.ID))
		b.sees("#ended:not([hidden])", "Your sign-in has ended")
		b.follow("Save new version")
		b.sees("main", "Your sign-in has ended")
		b.fill("token", s.key("ann", wire.RoleAdmin).Token)
		b.follow("Sign in")
		b.follow("Save new version")
		if saved, err := s.admin.Policy(t.Context(), wire.DefaultPolicy); err != nil || saved.Text != text {
			t.Errorf("the policy is %q, %v", saved.Text, err)
		}
	})
}

func TestInUseAColleaguesRuleIsNotDropped(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		expectRule := func(name string) {
			t.Helper()
			if saved, err := s.admin.Policy(t.Context(), wire.DefaultPolicy); err != nil || len(saved.Rules) != 1 || saved.Rules[0].Name != name {
				t.Fatalf("the policy is %q, %v; want the rule %s", saved.Text, err, name)
			}
		}
		ann, bob := s.person("ann", "/policy"), s.person("bob", "/policy")
		ann.fill("text", "rules:\n  - {name: by-ann, verdict: audit}\n")
		ann.follow("Version 1")
		bob.fill("text", "rules:\n  - {name: by-bob, verdict: deny}\n")
		bob.follow("Save new version")
		ann.loads(func() { eval[bool](ann, `(history.back(), true)`) })
		ann.until(`document.querySelector("#text").value.includes("by-ann")`)
		ann.follow("Save new version")
		expectRule("by-bob")
		ann.sees("main", "last saved by bob", "nothing was saved")
		ann.sees("#meanwhile ins", "by-bob")
		ann.follow("Save new version")
		expectRule("by-ann")

		// An open page says that it is out of date, and a slip in between does not make it count as read.
		bob.sees("#stale:not([hidden])", "has changed since you opened it")
		bob.fill("text", "rules:\n  - {name: again, verdict: denny}\n")
		bob.follow("Save new version")
		bob.fill("text", "rules:\n  - {name: again, verdict: deny}\n")
		bob.follow("Save new version")
		expectRule("by-ann")
	})
}

func TestInUseAColleaguesBlockIsNotDropped(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.register(heldMailer)
		ann, bob := s.person("ann", "/skills/1"), s.person("bob", "/skills")
		ann.stopPolling()
		ann.tick("[value=allow]")
		bob.tick("[name=skill]")
		bob.loads(func() { bob.tick("button[value=block]") })
		ann.follow("Save review")
		if mode := s.skill("mailer").Mode; mode != skill.ModeBlock {
			t.Fatalf("a stale page left the mode %s", mode)
		}
		ann.sees("#meanwhile ins", "lock")

		bob.stopPolling()
		bob.tick("[name=skill]")
		ann.tick("[value=quarantine]")
		ann.follow("Save review")
		bob.loads(func() { bob.tick("button[value=allow]") })
		bob.sees("#meanwhile", "mailer: block", "mailer: quarantine, reviewed by ann")
	})
}

func TestInUseLooseningASelectionAsksFirst(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		for _, name := range []string{"risky-a", "risky-b", "other"} {
			s.register(`{"name": "` + name + `", "mode": "block"}`)
		}
		b := s.person("ann", "/skills?q=risky")
		b.tick("[aria-label='Select risky-a']")
		b.tick("[aria-label='Select risky-b']")
		b.press("\r")
		b.rest()
		if mode := s.skill("risky-a").Mode; mode != skill.ModeBlock || b.text("dialog") != "" {
			t.Fatalf("Enter on a checkbox left the mode %s", mode)
		}
		b.tick("button[value=quarantine]")
		b.agree("Loosen 2 skills to quarantine?", "risky-a: now block", "risky-b: now block")
		b.sees("main", "Quarantined 2", "1–2 of 2")
		b.follow("risky-a")
		b.loads(func() { b.tick(".back") })
		b.sees("main", "1–2 of 2")
	})
}

func TestInUseAnUpstreamKeepsItsSettings(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		const address = "http://127.0.0.1:9/v1"
		expect := func(wait int64) {
			t.Helper()
			if all, err := s.admin.Upstreams(t.Context(), wire.Paging{}); err != nil || all.Items[0].KeyHeader != "api-key" || all.Items[0].WaitSeconds != wait {
				t.Fatalf("the upstream is %+v, %v", all.Items, err)
			}
		}
		set := func(wait int64) {
			_, err := s.admin.SetUpstream(t.Context(), "local", wire.UpstreamRequest{URL: address, KeyHeader: "api-key", WaitSeconds: &wait})
			must(t, err)
		}
		set(7)
		b := s.person("ann", "/settings/upstreams")
		b.fill("name", "local", "url", address, "key", "second-key")
		b.clickOn(named("Save upstream"))
		b.rest()
		expect(7)
		b.agree("What you left empty stays")
		expect(7)

		b.follow("Change local")
		b.stopPolling()
		set(9)
		b.fill("key", "third-key")
		b.follow("Save upstream")
		b.sees("#meanwhile ins", "Wait: 9 seconds")
		b.follow("Save upstream")
		b.sees("#done", "Saved local")
		expect(9)
	})
}

func TestInUseAnotherPortReadsNoPage(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		s.register(heldMailer)
		cookies := make(chan string, 16)
		other := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			cookies <- r.Header.Get("Cookie")
			_, _ = io.WriteString(w, "<!doctype html><main><h1>A development server</h1></main>")
		}))
		if behindTLS {
			other.StartTLS()
		} else {
			other.Start()
		}
		defer other.Close()
		b := s.person("ann", "/")
		b.base = other.URL
		b.open("/")
		cookie := <-cookies
		// What a browser sent to the other server, sent on as that server could.
		read := func(path, proof string) reply {
			host := strings.TrimPrefix(s.url, "http://")
			if behindTLS {
				host = ""
			}
			return newVisitor(t, s.direct).send(path, nil, "Cookie", cookie, "Host", host, "Callward-Proof", proof)
		}
		b.base = s.url
		b.open("/")
		for _, path := range []string{"/skills", "/skills/1", "/activity/export", "/"} {
			for _, proof := range []string{"", "guess"} {
				if body := read(path, proof).body; strings.Contains(body, "mailer") || strings.Contains(body, ">ann<") {
					t.Fatalf("the cookie alone reads %s", path)
				}
			}
		}
		proof := eval[string](b, "localStorage.proof")
		read("/skills", proof).is(http.StatusOK, "mailer")

		eval[bool](b, "(localStorage.clear(), true)")
		b.follow("Sign out")
		read("/skills", proof).is(http.StatusUnauthorized)
	})
}

func TestWebhooksThatRefuseFailAndHangSaySo(t *testing.T) {
	t.Parallel()
	s := newSite(t, 0, false)
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		switch r.URL.Path {
		case "/hangs":
			<-r.Context().Done()
		case "/gone":
			w.WriteHeader(http.StatusGone)
		default:
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer receiver.Close()
	defer receiver.CloseClientConnections()
	b := s.person("ann", "/settings/webhooks")
	for _, hook := range [][3]string{
		{"refuses", apptest.RefusingURL(t), "refused"}, {"fails", receiver.URL + "/fails", "500"}, {"gone", receiver.URL + "/gone", "410"}, {"hangs", receiver.URL + "/hangs", "did not answer"},
	} {
		b.fill("name", hook[0], "url", hook[1])
		b.follow("Add webhook")
		b.follow("Test " + hook[0])
		b.sees("main > [role=alert]", "not delivered", hook[2])
		if strings.Contains(b.text("main"), "dial tcp") {
			t.Errorf("the page says %s", b.text("main > [role=alert]"))
		}
	}
	// The open page learns of failed deliveries by itself.
	b.follow("Remove hangs")
	s.register(heldMailer)
	s.hold(s.agent("bot"), 1)
	b.sees("#list", "Failing", "500", "1 message waiting", "Switched off")
}

func TestInUseTextTypedDuringASaveIsKept(t *testing.T) {
	everywhere(t, func(t *testing.T, s *site) {
		const text, more = "rules: []\n", "# One more thing.\n"
		b := s.person("ann", "/policy")
		b.fill("text", text)
		// The page's own listener is on the document, so this one runs once the form is on its way.
		eval[bool](b, `(addEventListener("submit", ({target}) => {
			const field = target.querySelector("[name=text]");
			field.value += %q;
			field.dispatchEvent(new Event("input", {bubbles: true}));
		}, {once: true}), true)`, more)
		b.follow("Save new version")
		if saved, err := s.admin.Policy(t.Context(), wire.DefaultPolicy); err != nil || saved.Text != text {
			t.Errorf("the policy is %q, %v", saved.Text, err)
		}
		if shown := b.value("[name=text]"); shown != text+more {
			t.Errorf("the editor has %q", shown)
		}
	})
}
