package console

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/review"
)

func (c *Console) holder(v *visit) passkey.Holder {
	cfg := c.door.Config()
	return passkey.Holder{Name: v.who.Name, Keys: cfg.Passkeys(v.who.Name), Origin: ownOrigin(cfg, v.Request)}
}

// ownOrigin is localhost at the port that was really reached, or else the public URL's. It never comes from Host,
// by which the thief of a token could have an assertion accepted that was made on a page of theirs, at another port.
func ownOrigin(cfg *config.Config, req *http.Request) (origin string) {
	if at, ok := req.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && at.IP.IsLoopback() {
		local := url.URL{Scheme: "http", Host: "localhost:" + strconv.Itoa(at.Port)}
		if req.TLS != nil {
			local.Scheme = "https"
		}
		origin = config.Origin(&local)
	}
	if cfg.HTTP.URL != nil && (origin == "" || req.Header.Get("Origin") != origin) {
		return config.Origin(cfg.HTTP.URL)
	}
	return origin
}

func decisionOn(r review.Request, grant bool) passkey.Decision {
	if grant {
		return passkey.Decision{Request: r.Challenge(), Action: "grant"}
	}
	return passkey.Decision{Request: r.Challenge(), Action: "approve"}
}

type challengeBody struct {
	Grant bool `json:"grant"`
}

func (c *Console) askPasskey(v *visit, body challengeBody) (any, error) {
	r, err := c.ledger.Request(v.Context(), v.PathValue("id"))
	if err != nil {
		return nil, err
	}
	options, err := c.ceremonies.Ask(c.holder(v), decisionOn(r, body.Grant))
	return map[string]any{"publicKey": options}, err
}

// signed returns the visitor as the signer of an assertion, if there is one, and the id of the request to approve.
// That is then the whole id, since a prefix could come to mean another.
func (c *Console) signed(v *visit, grant bool, assertion jsontext.Value) (who review.Reviewer, id string, err error) {
	if who, id = v.who, v.PathValue("id"); len(assertion) == 0 || assertion.Kind() == 'n' {
		return who, id, nil
	}
	r, err := c.ledger.Request(v.Context(), id)
	if err != nil {
		return who, "", err
	}
	if who.Passkey, err = c.ceremonies.Verify(c.holder(v), decisionOn(r, grant), assertion); err != nil {
		c.log.Warn("a passkey was refused", "reviewer", who.Name, "request", r.ID, "cause", err)
		err = cmp.Or(c.ledger.RefusePasskey(v.Context(), r, who), err)
	}
	return who, r.ID, err
}

func (c *Console) invitePasskey(v *visit, _ struct{}) (any, error) {
	options, err := c.ceremonies.Invite(c.holder(v))
	return map[string]any{"publicKey": options}, err
}

type enrolmentBody struct {
	Credential jsontext.Value `json:"credential"`
}

// enrolPasskey stores nothing: else a stolen session could enrol a key of its own, and approve with that.
func (c *Console) enrolPasskey(v *visit, body enrolmentBody) (any, error) {
	key, err := c.ceremonies.Enrol(c.holder(v), body.Credential)
	if err != nil {
		return nil, err
	}
	place := fmt.Sprintf("[reviewers.%q]\npasskeys", v.who.Name)
	switch {
	case v.who.Owner:
		place = "[review]\nowner_passkeys"
	case v.who.Name == config.OIDCPrefix+v.who.Subject: // known only by a group
		place = fmt.Sprintf("[reviewers.%q]\nsubject = %[1]q\npasskeys", v.who.Subject)
	}
	return map[string]string{"line": key.String(), "config": fmt.Sprintf("%s = [%q]\n", place, key)}, nil
}
