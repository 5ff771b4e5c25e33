package notify

import (
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/cenkalti/backoff/v5"
	webhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/internal/outbound"
)

type object = map[string]any

// postWebhook follows https://www.standardwebhooks.com.
func (to address) postWebhook(ctx context.Context, m message) error {
	body := call.Marshal(struct {
		Type      string    `json:"type"`
		Timestamp time.Time `json:"timestamp"`
		Data      batch     `json:"data"`
	}{"requests.waiting", m.notices[0].Created, batch{m.notices, m.omitted}})
	signer, err := webhooks.NewWebhookRaw([]byte(to.key))
	if err != nil {
		return backoff.Permanent(err)
	}
	now := time.Now()
	signature, err := signer.Sign(m.id, now, body)
	if err != nil {
		return backoff.Permanent(err)
	}
	return to.post(ctx, body, http.Header{
		webhooks.HeaderWebhookID: {m.id}, webhooks.HeaderWebhookTimestamp: {strconv.FormatInt(now.Unix(), 10)}, webhooks.HeaderWebhookSignature: {signature},
	})
}

type batch struct {
	Requests []Notice `json:"requests"`
	Omitted  int64    `json:"omitted"`
}

// postSlack keeps an agent's text to plain_text, in which Slack reads no mention, link or markup.
func (to address) postSlack(ctx context.Context, m message) error {
	const maxShown, maxSection = 5, 2900 // Slack refuses a section of over 3,000 characters
	plain := func(text string) object { return object{"type": "plain_text", "text": text, "emoji": false} }
	blocks := []object{{"type": "header", "text": plain(m.title())}}
	for _, n := range m.notices[:min(len(m.notices), maxShown)] {
		next := "`tollgate review` shows request " + n.ID + "."
		if n.Kind == KindPolicy {
			next = "`tollgate policy show " + n.ID + "` shows the proposal."
		}
		if n.Link != "" {
			next = fmt.Sprintf("<%s|Review request %s>", n.Link, n.ID)
		}
		blocks = append(blocks,
			object{"type": "section", "text": plain(n.describe(maxSection))},
			object{"type": "context", "elements": []object{{"type": "mrkdwn", "text": next}}})
	}
	if more := m.count() - maxShown; more > 0 {
		blocks = append(blocks, object{"type": "section", "text": plain(fmt.Sprintf("And %d more.", more))})
	}
	return to.post(ctx, call.Marshal(object{"text": m.title(), "blocks": blocks, "unfurl_links": false, "unfurl_media": false}), nil)
}

func (to address) post(ctx context.Context, body []byte, headers http.Header) error {
	reply, err := outbound.Post(ctx, to.url, body, headers, func(status int) bool {
		return status >= 500 || status == http.StatusTooManyRequests || status == http.StatusRequestTimeout
	})
	if err == nil {
		reply.Close()
	}
	return err
}
