package identity

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/config"
)

const (
	// Keys are fetched when a token names an unknown one, but only after a pause, and in any case from time to time.
	fetchPause, fetchEvery = 2 * time.Second, 5 * time.Minute
	maxDocument            = 1 << 20
)

var errNoKeys = errors.New("the keys have not been fetched yet")

var issuerClient = &http.Client{Timeout: 5 * time.Second, CheckRedirect: func(req *http.Request, via []*http.Request) error {
	if len(via) > 5 || !config.IsSecure(req.URL) {
		return errors.New("it redirects too often, or away from https")
	}
	return nil
}}

// A keyring keeps an issuer's keys. Unlike that of go-oidc, it paces its fetches and forgets a withdrawn key by itself.
type keyring struct {
	current atomic.Pointer[keySet]
	wanted  chan struct{}
	stopped <-chan struct{}
}

// A keySet is the outcome of one fetch. After a failure it has the keys of the one before.
type keySet struct {
	keys     []jose.JSONWebKey
	err      error
	replaced chan struct{}
}

func keepKeys(ctx context.Context, issuer string, log *slog.Logger) *keyring {
	k := &keyring{wanted: make(chan struct{}, 1), stopped: ctx.Done()}
	k.current.Store(&keySet{err: errNoKeys, replaced: make(chan struct{})})
	go func() {
		for failing := false; ; {
			old, next := k.current.Load(), &keySet{replaced: make(chan struct{})}
			if next.keys, next.err = fetchKeys(ctx, issuer); ctx.Err() != nil {
				return
			} else if next.err != nil {
				next.keys = old.keys
			}
			if next.err != nil && !failing {
				log.Warn("cannot get the issuer's keys, and will try again when a token needs them", "issuer", issuer, "cause", next.err)
			} else if next.err == nil && failing {
				log.Info("the issuer answers again", "issuer", issuer)
			}
			failing = next.err != nil
			k.current.Store(next)
			close(old.replaced)
			k.await(nil, fetchPause)
			k.await(k.wanted, fetchEvery)
		}
	}()
	return k
}

func (k *keyring) await(event <-chan struct{}, limit time.Duration) {
	select {
	case <-event:
	case <-time.After(limit):
	case <-k.stopped:
	}
}

// having returns the keys, after the next fetch if none of them has this id.
func (k *keyring) having(ctx context.Context, id string) *keySet {
	if set := k.current.Load(); len(set.named(id)) == 0 {
		select {
		case k.wanted <- struct{}{}:
		default:
		}
		select {
		case <-set.replaced:
		case <-ctx.Done():
		case <-k.stopped:
		}
	}
	return k.current.Load()
}

func (s *keySet) named(id string) (keys []crypto.PublicKey) {
	for _, key := range s.keys {
		if id == "" || key.KeyID == id {
			keys = append(keys, key.Key)
		}
	}
	return keys
}

func fetchKeys(ctx context.Context, issuer string) (keys []jose.JSONWebKey, err error) {
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	// An issuer for MCP may publish either kind of metadata: OpenID Connect's, or that of RFC 8414, section 3.
	u, _ := url.Parse(strings.TrimSuffix(issuer, "/")) // the config has checked it
	if err := fetch(ctx, u.String()+"/.well-known/openid-configuration", &metadata); err != nil &&
		fetch(ctx, config.Origin(u)+"/.well-known/oauth-authorization-server"+u.EscapedPath(), &metadata) != nil {
		return nil, err
	}
	if metadata.Issuer != issuer {
		return nil, fmt.Errorf("it calls itself %.200q: write `issuer` exactly so", metadata.Issuer)
	}
	if u, err := url.Parse(metadata.Keys); err != nil || !config.IsSecure(u) {
		return nil, errors.New("its jwks_uri is missing, or is not https")
	}
	var set struct {
		Keys []jsontext.Value `json:"keys"`
	}
	if err := fetch(ctx, metadata.Keys, &set); err != nil {
		return nil, err
	}
	for _, text := range set.Keys {
		var key jose.JSONWebKey // one of an unknown kind does not spoil the rest (RFC 7517, section 5)
		if key.UnmarshalJSON(text) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	return keys, nil
}

func fetch(ctx context.Context, address string, document any) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	reply, err := issuerClient.Do(req)
	if err != nil {
		return err
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != http.StatusOK || json.UnmarshalRead(io.LimitReader(reply.Body, maxDocument), document) != nil {
		return fmt.Errorf("%.200s answered %.40s, and not with the JSON that belongs there", address, reply.Status)
	}
	return nil
}
