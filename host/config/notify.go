package config

import (
	"encoding/base64"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// The ways in which a notice can go.
const (
	Desktop = "desktop"
	Webhook = "webhook"
	Slack   = "slack"
)

// minWebhookKey is the least that Standard Webhooks allows, in bytes.
const minWebhookKey = 24

// A Recipient is told of each request that waits. Its URL and Key are secrets.
type Recipient struct {
	Kind  string
	URL   string
	Key   string // the bytes that sign a webhook
	At    Position
	Unset tomlfile.Errors // the variables that are missing, without which nothing can be sent
}

type notifyTable struct {
	To     text `toml:"to"`
	URL    text `toml:"url"`
	Secret text `toml:"secret"`
}

// addRecipient quotes neither the URL nor the secret.
func (l *loader) addRecipient(entry tomlfile.Field[notifyTable]) {
	t, x := entry.Value, l.expander()
	if entry.Faulty || t.To.Faulty || t.URL.Faulty || t.Secret.Faulty {
		return
	}
	if !t.To.IsSet() {
		l.errs.Addf(entry.At, `this notice goes nowhere: add to = "desktop", "webhook" or "slack"`)
		return
	}
	if !l.errs.OneOf("recipient", t.To, Desktop, Webhook, Slack) {
		return
	}
	r := Recipient{Kind: t.To.Value, At: entry.At}
	given := func(key string, value text, needed bool) bool {
		switch {
		case needed && !value.IsSet():
			l.errs.Addf(entry.At, `a notice to %q needs a %s: add %[2]s = "${VARIABLE}"`, r.Kind, key)
		case !needed && value.IsSet():
			l.errs.Addf(value.At, "a notice to %q has no use for a %s: remove it", r.Kind, key)
		}
		return needed && value.IsSet()
	}
	if given("secret", t.Secret, r.Kind == Webhook) {
		key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(x.variables(t.Secret, false), "whsec_"))
		if r.Key = string(key); x.unset == nil && (err != nil || len(key) < minWebhookKey) {
			l.errs.Addf(t.Secret.At, "the secret is not %d or more bytes in base64: make one with `openssl rand -base64 32`", minWebhookKey)
		}
	}
	if given("url", t.URL, r.Kind != Desktop) {
		r.URL = x.secureURL("url", t.URL)
	}
	r.Unset = x.unset
	l.Notify = append(l.Notify, r)
}
