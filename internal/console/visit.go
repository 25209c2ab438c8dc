package console

import (
	"cmp"
	"context"
	"errors"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/callward-dev/callward/internal/admin"
	"github.com/callward-dev/callward/internal/auth"
	"github.com/callward-dev/callward/internal/safetext"
	"github.com/callward-dev/callward/problem"
	"github.com/callward-dev/callward/skill"
	"github.com/callward-dev/callward/wire"
)

// visit is one request to the console.
type visit struct {
	*http.Request
	ctx     context.Context
	w       http.ResponseWriter
	console *Console
	session *admin.ConsoleSession
	caller  *auth.Caller
	// refusal is why the form that was sent did not go through. The page is shown with it.
	refusal *problem.Problem
}

// handler answers a visit, or returns an error before it has written anything.
type handler func(*visit) error

func (c *Console) handle(pattern string, role wire.Role, answer handler) {
	c.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		v := &visit{Request: r, ctx: r.Context(), w: w, console: c}
		err := v.admit(role)
		if r.MultipartForm != nil {
			defer func() { _ = r.MultipartForm.RemoveAll() }()
		}
		if err == nil {
			err = answer(v)
		}
		if err != nil {
			v.fail(err)
		}
	})
}

// form adds the route of a form. If it is refused, its page is shown again with the cause and what was typed.
func (c *Console) form(path string, role wire.Role, act, page handler) {
	c.handle("POST "+path, role, func(v *visit) error {
		err := act(v)
		if err == nil {
			return nil
		}
		v.refuse(err)
		return page(v)
	})
}

func (v *visit) refuse(err error) { v.refusal = v.console.Explain(v.Request, err) }

func (v *visit) admit(role wire.Role) (err error) {
	if v.console.origins.Check(v.Request) != nil {
		return problem.New(problem.StatusForbidden, "this form was sent by another site, so it was refused")
	}
	if err := problem.Label("path", v.URL.Path, 4096); err != nil {
		return err
	}
	if role != anyone {
		if v.session, err = v.console.Admin.ConsoleSession(v.ctx, v.cookie(sessionCookie)); err != nil {
			return err
		}
		v.caller = v.session.Caller
		if err := v.caller.Require(role); err != nil {
			return err
		}
	}
	if v.Method != http.MethodPost {
		return nil
	}
	if err := v.readForm(role); err != nil {
		return err
	}
	if role != anyone && !v.session.Proves(v.field("proof")) {
		return admin.ErrSignedOut
	}
	return nil
}

func (v *visit) readForm(role wire.Role) error {
	limit := int64(64 << 10)
	if role.Includes(developer) {
		// A form spells a byte in up to three.
		limit = 3 * wire.MaxBodyBytes
	}
	if v.URL.Path == uploadPath {
		limit = skill.MaxPackageBytes + wire.MaxBodyBytes
	}
	v.Body = http.MaxBytesReader(v.w, v.Body, limit)
	err := v.ParseForm()
	if err == nil && v.URL.Path == uploadPath {
		err = v.ParseMultipartForm(wire.MaxBodyBytes) //nolint:gosec // the body is limited above
	}
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return problem.New(problem.StatusTooLarge, "the form is past the limit of %s; send less", size(int(limit)))
	}
	if errors.Is(err, multipart.ErrMessageTooLarge) {
		return problem.New(problem.StatusTooLarge, "a folder can be uploaded with fewer than 1,000 files, and a paste up to 16 MiB; upload a zip instead")
	}
	if err != nil && !errors.Is(err, http.ErrNotMultipart) {
		return problem.New(problem.StatusMalformed, "the form could not be read: %v", err)
	}
	for _, values := range v.PostForm {
		if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
			return problem.New(problem.StatusMalformed, "the form is not valid UTF-8")
		}
	}
	return nil
}

// field returns a line of the form, without the space around it.
func (v *visit) field(name string) string { return strings.TrimSpace(v.PostForm.Get(name)) }

// text returns a text area, with the line ends that the browser added taken out again.
func (v *visit) text(name string) string {
	return strings.ReplaceAll(v.PostForm.Get(name), "\r\n", "\n")
}

// splitList returns the entries of a list that was typed with commas or spaces, or nil for none.
func splitList(text string) []string {
	return slices.Collect(strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || unicode.IsSpace(r) }))
}

// number reads an id or a version. Any other text gives one that nothing has.
func number(text string) int64 {
	value, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return -1
	}
	return value
}

func (v *visit) id() int64 { return number(v.PathValue("id")) }

func (v *visit) may(role wire.Role) bool { return v.caller.Role.Includes(role) }

// goTo ends a form by leading to a page, which shows the notice once.
func (v *visit) goTo(path, notice string) error {
	if notice != "" {
		v.setCookie(noticeCookie, url.QueryEscape(safetext.Cut(notice, 300)), 60)
	}
	http.Redirect(v.w, v.Request, path, http.StatusSeeOther)
	return nil
}

func (v *visit) fail(err error) {
	if errors.Is(err, admin.ErrSignedOut) {
		next := "/"
		if v.Method == http.MethodGet {
			next = v.URL.RequestURI()
		} else {
			v.refuse(err)
		}
		err = v.showSignIn(next, http.StatusUnauthorized)
	}
	if err == nil {
		return
	}
	v.refusal = cmp.Or(v.refusal, v.console.Explain(v.Request, err))
	if v.show("error", "", http.StatusText(v.refusal.Status), nil) != nil {
		http.Error(v.w, v.refusal.Detail, v.refusal.Status)
	}
}

const (
	sessionCookie = "callward_session"
	noticeCookie  = "callward_notice"
)

// cookieName adds the port, so that two servers on one host do not sign each other out.
func (v *visit) cookieName(name string) string { return name + (&url.URL{Host: v.Host}).Port() }

func (v *visit) cookie(name string) string {
	cookie, err := v.Cookie(v.cookieName(name))
	if err != nil {
		return ""
	}
	return cookie.Value
}

func (v *visit) setCookie(name, value string, seconds int) {
	secure := v.TLS != nil || strings.HasPrefix(v.Header.Get("Origin"), "https:")
	// Lax, so that a held call's link works from a chat. No GET changes anything.
	http.SetCookie(v.w, &http.Cookie{ //nolint:gosec // a browser would drop a Secure cookie that came over plain HTTP
		Name: v.cookieName(name), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: secure, SameSite: http.SameSiteLaxMode,
	})
}
