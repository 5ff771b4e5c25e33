package console

import (
	"crypto/rand"
	"crypto/sha256"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/host/identity"
	"github.com/tollgate-mcp/tollgate/host/review"
	"github.com/tollgate-mcp/tollgate/internal/version"
)

const (
	linkLife    = 2 * time.Minute
	sessionLife = 12 * time.Hour
	maxSessions = 10_000 // and as many links; the least recently used goes first
	keyHeader   = "Tollgate-Session"
	oneReplica  = " (behind a load balancer, the console must stay on one replica)"
)

var (
	signedOut = &identity.Refusal{Code: identity.Expired, Reason: "the session has ended: sign in again with `tollgate console`" + oneReplica}
	badLink   = &identity.Refusal{Code: identity.BadToken, Reason: "the link has been used or has expired: get a new one with `tollgate console`" + oneReplica}
)

type hash = [sha256.Size]byte

// hashOf is how secrets are kept and looked up, so that neither memory nor timing tells of them.
func hashOf(secrets ...string) hash { return sha256.Sum256([]byte(strings.Join(secrets, "\x00"))) }

// A session is a reviewer's credential on loan to a link, or to a browser.
type session struct {
	id         hash
	credential identity.Credential
	name       string
	expires    time.Time
	ended      atomic.Bool
}

func newSession(id hash, credential identity.Credential, who review.Reviewer, life time.Duration) *session {
	s := &session{id: id, credential: credential, name: who.Name, expires: time.Now().Add(life)}
	if !credential.Expires.IsZero() && credential.Expires.Before(s.expires) {
		s.expires = credential.Expires
	}
	return s
}

// live goes by both clocks: the wall's can be set back, and the other stops while a machine sleeps.
func (s *session) live() bool {
	now := time.Now()
	return !s.ended.Load() && now.Before(s.expires) && now.Before(s.expires.Round(0))
}

// sessions are kept in memory alone, so that nothing on disk signs anyone in.
type sessions struct {
	cookie          string // its name differs from that of any other console on the host
	links, browsers *lru.Cache[hash, *session]
}

func newSessions() *sessions {
	s := &sessions{cookie: "tollgate_" + rand.Text()[:8]}
	s.links, _ = lru.New[hash, *session](maxSessions) // the size is positive
	s.browsers, _ = lru.New[hash, *session](maxSessions)
	return s
}

func (s *sessions) find(req *http.Request) *session {
	for _, cookie := range req.CookiesNamed(s.cookie) { // another port may have planted one
		if found, ok := s.browsers.Get(hashOf(cookie.Value, req.Header.Get(keyHeader))); ok {
			return found
		}
	}
	return nil
}

func (s *sessions) end(over *session) {
	over.ended.Store(true)
	s.browsers.Remove(over.id)
}

// A Link signs one browser in. Its secret is in the fragment, which no server's log sees.
type Link struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires"`
}

// NewLink returns a link to the console at origin, for the reviewer whom the credential stands for.
func (c *Console) NewLink(origin string, credential identity.Credential) (Link, error) {
	who, ok := credential.Reviewer(c.door.Config())
	if !ok {
		return Link{}, errorf(http.StatusUnauthorized, "only a reviewer gets a link: use a token that the config names")
	}
	secret := rand.Text() + rand.Text()
	link := newSession(hashOf(secret), credential, who, linkLife)
	c.sessions.links.Add(link.id, link)
	return Link{origin + "/#signin=" + secret, link.expires}, nil
}

func (c *Console) makeLink(v *visit, _ struct{}) (any, error) {
	if v.session != nil {
		return nil, errorf(http.StatusForbidden, "a session cannot renew itself: use `tollgate console`")
	}

	return c.NewLink(c.door.Origin(v.Request), v.credential)
}

func (c *Console) signIn(w http.ResponseWriter, req *http.Request) {
	var body struct {
		Secret string `json:"secret"`
	}
	req.Body = http.MaxBytesReader(w, req.Body, 1<<10) // anyone can send this
	if err := readJSON(req, &body, maxBody); err != nil {
		writeError(w, err)
		return
	}
	var who review.Reviewer
	link, ok := c.sessions.links.Get(hashOf(body.Secret))
	if ok = ok && c.sessions.links.Remove(link.id); ok { // of those who race, one removes it
		who, ok = c.reviewerOf(&visit{credential: link.credential, session: link})
	}
	if !ok {
		c.door.TurnAway(w, req, badLink)
		return
	}
	if err := c.ledger.Record(req.Context(), "sign_in", map[string]string{"reviewer": who.Name}); err != nil {
		writeError(w, err)
		return
	}
	cookie, key := rand.Text()+rand.Text(), rand.Text()+rand.Text()
	s := newSession(hashOf(cookie, key), link.credential, who, sessionLife)
	c.sessions.browsers.Add(s.id, s)
	c.setCookie(w, req, cookie, int(time.Until(s.expires).Seconds())+1)
	write(w, http.StatusOK, map[string]any{"key": key, "expires": s.expires, "reviewer": who})
}

func (c *Console) signOut(v *visit) (any, error) {
	if v.session == nil {
		return nil, errorf(http.StatusBadRequest, "a token has no session to end: to revoke it, remove it from the config")
	}
	c.sessions.end(v.session)
	c.setCookie(v.w, v.Request, "", -1)
	return struct{}{}, nil
}

func (c *Console) setCookie(w http.ResponseWriter, req *http.Request, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{
		Name: c.sessions.cookie, Value: value, Path: Prefix, MaxAge: seconds,
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: strings.HasPrefix(c.door.Origin(req), "https:"),
	})
}

type meBody struct {
	Reviewer       review.Reviewer `json:"reviewer"`
	Version        string          `json:"version"`
	Time           time.Time       `json:"time"`
	SessionExpires time.Time       `json:"session_expires,omitzero"`
}

func (c *Console) me(v *visit) (any, error) {
	me := meBody{Reviewer: v.who, Version: version.String(), Time: time.Now()}
	if v.session != nil {
		me.SessionExpires = v.session.expires
	}
	return me, nil
}
