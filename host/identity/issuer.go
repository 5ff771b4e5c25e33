package identity

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	lru "github.com/hashicorp/golang-lru/v2"
	"golang.org/x/sync/semaphore"

	"github.com/tollgate-mcp/tollgate/host/config"
)

const maxCachedTokens = 10_000

// algorithms are those with a public key. With "none" or a shared secret, others than the issuer could sign.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512, jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

var expired = &Refusal{Expired, "the token has expired: get a new one"}

// An issuer verifies the access tokens of one authorization server.
type issuer struct {
	config.OIDC
	keys     *keyring
	verified *lru.Cache[hash, verified]
	// verifying leaves half of the cores to known callers, however many tokens strangers send.
	verifying *semaphore.Weighted

	valid    context.Context
	withdraw context.CancelFunc
}

// A verified token is verified again when the keys have been fetched anew, so that it falls with its key.
type verified struct {
	pass   *Pass
	by     *keySet
	expiry time.Time // by the wall clock, which goes on while a machine sleeps
}

func newIssuer(ctx context.Context, cfg config.OIDC, log *slog.Logger) *issuer {
	i := &issuer{OIDC: cfg, verifying: semaphore.NewWeighted(int64(max(runtime.GOMAXPROCS(0)/2, 1)))}
	i.verified, _ = lru.New[hash, verified](maxCachedTokens) // the size is positive
	i.valid, i.withdraw = context.WithCancel(ctx)
	i.keys = keepKeys(i.valid, cfg.Issuer, log)
	return i
}

func (i *issuer) authenticate(ctx context.Context, token string, sum hash) (*Pass, *Refusal) {
	if known, ok := i.verified.Get(sum); ok && known.by == i.keys.current.Load() && known.pass.valid.Err() == nil && time.Now().Before(known.expiry) {
		return known.pass, nil
	}
	signed, err := jose.ParseSignedCompact(token, algorithms)
	if err != nil {
		return nil, &Refusal{BadToken, "the token is neither a principal's nor a JWT signed with a public-key algorithm"}
	}
	header := signed.Signatures[0].Header
	set := i.keys.having(ctx, header.KeyID)
	keys := set.named(header.KeyID)
	if len(keys) == 0 && set.err != nil || i.verifying.Acquire(ctx, 1) != nil {
		return nil, &Refusal{IssuerDown, "tollgate cannot get the issuer's keys now: try again shortly"}
	}
	defer i.verifying.Release(1)
	checks := &oidc.Config{SkipClientIDCheck: true, SupportedSigningAlgs: []string{header.Algorithm}}
	good, err := oidc.NewVerifier(i.Issuer, &oidc.StaticKeySet{PublicKeys: keys}, checks).Verify(ctx, token)
	if _, late := errors.AsType[*oidc.TokenExpiredError](err); late {
		return nil, expired
	}
	var all claims
	var audience string
	if err == nil {
		audience, err = i.audienceOf(good.Audience)
	}
	if err == nil {
		err = good.Claims(&all)
	}
	if err != nil { // the signature is checked first, so this quotes only what the issuer wrote
		return nil, &Refusal{BadToken, fmt.Sprintf("%.300s", strings.TrimPrefix(strings.TrimPrefix(err.Error(), "oidc: "), "id "))}
	}
	mediaType, _ := header.ExtraHeaders[jose.HeaderType].(string)
	caller, err := all.caller(mediaType, config.OIDC{Audience: audience, NameClaim: i.NameClaim, GroupsClaim: i.GroupsClaim})
	if err != nil {
		return nil, &Refusal{BadToken, err.Error()}
	}
	valid, release := context.WithDeadline(i.valid, good.Expiry)
	pass := &Pass{valid: valid, reviews: audience != i.Audience}
	runtime.AddCleanup(pass, func(release context.CancelFunc) { release() }, release) // once neither the cache nor a request has it
	pass.caller.Store(caller)
	i.verified.Add(sum, verified{pass, set, good.Expiry})
	return pass, nil
}

// audienceOf returns the one of the gateway's two audiences that a token is for.
func (i *issuer) audienceOf(named []string) (string, error) {
	calls, reviews := slices.Contains(named, i.Audience), i.ReviewerAudience != "" && slices.Contains(named, i.ReviewerAudience)
	switch {
	case calls && reviews:
		return "", errors.New("the token is for both the callers' audience and the reviewers', so an agent could approve with it: get one for each")
	case reviews:
		return i.ReviewerAudience, nil
	case calls:
		return i.Audience, nil
	}
	return "", fmt.Errorf("expected audience %q got %q", i.Audience, named)
}
