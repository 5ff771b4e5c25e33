package passkey

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/go-webauthn/webauthn/protocol"
	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/tollgate-mcp/tollgate/host/call"
)

const (
	life    = 5 * time.Minute // the timeout that §15.1 recommends
	maxOpen = 4096
)

// ErrRefused is wrapped by each error that the browser or its user caused.
var ErrRefused = errors.New("the passkey was not accepted")

func refusef(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrRefused, fmt.Sprintf(format, args...))
}

// A Holder is an authenticated reviewer at a page of the console.
type Holder struct {
	Name   string
	Keys   []Key  // from the config
	Origin string // the console's own, never just what a client says
}

// A Decision is what an assertion agrees to.
type Decision struct {
	Request []byte // the request's own challenge, which covers its id and its call
	Action  string // with all of its terms
}

// Ceremonies issues challenges, and takes the answer to each once. It is safe for concurrent use.
type Ceremonies struct {
	open *lru.Cache[string, ceremony] // by challenge
}

type ceremony struct {
	purpose call.Digest
	began   time.Time
}

// NewCeremonies returns Ceremonies with no challenge open.
func NewCeremonies() *Ceremonies {
	open, _ := lru.New[string, ceremony](maxOpen) // it fails only on a size of 0
	return &Ceremonies{open}
}

// Ask returns the options for navigator.credentials.get, with which h can sign d.
func (c *Ceremonies) Ask(h Holder, d Decision) (*protocol.PublicKeyCredentialRequestOptions, error) {
	host, err := h.host()
	if err != nil {
		return nil, err
	}
	keys := h.descriptors(host)
	if len(keys) == 0 {
		return nil, refusef("the config has no passkey of %q for %s: enrol one in the console, and have its line added", h.Name, host)
	}
	return &protocol.PublicKeyCredentialRequestOptions{
		Challenge: c.begin(h.purpose(d)), Timeout: int(life.Milliseconds()), RelyingPartyID: host,
		AllowedCredentials: keys, UserVerification: protocol.VerificationRequired,
	}, nil
}

// Verify checks the answer to Ask by §7.2, and returns the id of the credential that signed.
func (c *Ceremonies) Verify(h Holder, d Decision, credential []byte) (id string, err error) {
	host, err := h.host()
	if err != nil {
		return "", err
	}
	answer, err := protocol.ParseCredentialRequestResponseBytes(credential)
	if err != nil {
		return "", refusef("this is not an assertion: send the credential as its toJSON() writes it")
	}
	challenge := answer.Response.CollectedClientData.Challenge
	if err := c.end(challenge, h.purpose(d)); err != nil {
		return "", err
	}
	i := slices.IndexFunc(h.Keys, func(k Key) bool { return k.Host == host && k.ID == answer.ID })
	if i < 0 {
		return "", refusef("it is not one that the config lists for %q", h.Name)
	}
	const crossOrigin, userVerified, userPresent = false, true, true
	err = answer.Verify(challenge, host, "", []string{h.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode,
		crossOrigin, userVerified, userPresent, []byte(h.Keys[i].Public), protocol.SignaturePolicy{})
	if err := cmp.Or(err, checkBackup(answer.Response.AuthenticatorData.Flags)); err != nil {
		return "", explain(err)
	}
	return answer.ID, nil
}

var enrolment = Decision{Action: "enrol"}

// Invite returns the options for navigator.credentials.create.
func (c *Ceremonies) Invite(h Holder) (*protocol.PublicKeyCredentialCreationOptions, error) {
	host, err := h.host()
	if err != nil {
		return nil, err
	}
	options := &protocol.PublicKeyCredentialCreationOptions{
		Challenge: c.begin(h.purpose(enrolment)), Timeout: int(life.Milliseconds()), CredentialExcludeList: h.descriptors(host),
		Attestation: protocol.PreferNoAttestation,
	}
	options.RelyingParty.ID, options.RelyingParty.Name = host, "tollgate"
	// With a handle that came from the name, this key would replace that of another gateway on localhost.
	options.User.ID, options.User.Name, options.User.DisplayName = protocol.URLEncodedBase64(rand.Text()), h.Name, h.Name
	options.AuthenticatorSelection.UserVerification = protocol.VerificationRequired
	options.AuthenticatorSelection.ResidentKey = protocol.ResidentKeyRequirementPreferred
	for _, algorithm := range algorithms {
		options.Parameters = append(options.Parameters, protocol.CredentialParameter{Type: protocol.PublicKeyCredentialType, Algorithm: algorithm})
	}
	return options, nil
}

// Enrol checks the answer to Invite by §7.1, and returns its key. No attestation is asked for: whoever edits the config vouches.
func (c *Ceremonies) Enrol(h Holder, credential []byte) (Key, error) {
	host, err := h.host()
	if err != nil {
		return Key{}, err
	}
	answer, err := protocol.ParseCredentialCreationResponseBytes(credential)
	if err != nil {
		return Key{}, refusef("this is not a new credential: send it as its toJSON() writes it")
	}
	client, data, hostHash := &answer.Response.CollectedClientData, &answer.Response.AttestationObject.AuthData, sha256.Sum256([]byte(host))
	if err := c.end(client.Challenge, h.purpose(enrolment)); err != nil {
		return Key{}, err
	}
	if err := client.Verify(client.Challenge, protocol.CreateCeremony, []string{h.Origin}, nil, nil, protocol.TopOriginExplicitVerificationMode, false); err != nil {
		return Key{}, explain(err)
	}
	if err := cmp.Or(data.Verify(hostHash[:], nil, true, true), checkBackup(data.Flags)); err != nil {
		return Key{}, explain(err)
	}
	key, err := ParseKey(Key{host, encoding.EncodeToString(data.AttData.CredentialID), string(data.AttData.CredentialPublicKey)}.String())
	if err != nil {
		return Key{}, refusef("its key is of no kind that was asked for: use another authenticator")
	}
	return key, nil
}

// checkBackup is a step of both §7.1 and §7.2 that package protocol leaves to its caller.
func checkBackup(flags protocol.AuthenticatorFlags) error {
	if flags.HasBackupState() && !flags.HasBackupEligible() {
		return errors.New("it claims to be backed up, and also that it cannot be")
	}
	return nil
}

// begin makes a challenge that covers its purpose and cannot be foreseen (§13.4.3).
func (c *Ceremonies) begin(purpose call.Digest) []byte {
	challenge := call.DigestOf(purpose[:], []byte(rand.Text()))
	c.open.Add(encoding.EncodeToString(challenge[:]), ceremony{purpose, time.Now()})
	return challenge[:]
}

// end spends a challenge, whether or not its answer turns out to be good.
func (c *Ceremonies) end(challenge string, purpose call.Digest) error {
	open, _ := c.open.Peek(challenge)
	switch {
	case !c.open.Remove(challenge) || time.Since(open.began) >= life:
		return refusef("its challenge is unknown, used or too old: ask for a new one")
	case open.purpose != purpose:
		return refusef("its challenge was for another request, decision or reviewer: ask for a new one")
	}
	return nil
}

func (h Holder) purpose(d Decision) call.Digest {
	return call.DigestOf([]byte("tollgate passkey"), []byte(h.Origin), []byte(h.Name), []byte(d.Action), d.Request)
}

// host returns the relying party's id, which must be a name (§5.1.3).
func (h Holder) host() (string, error) {
	u, err := url.Parse(h.Origin)
	if err == nil && u.Hostname() != "" {
		if _, notAddress := netip.ParseAddr(u.Hostname()); notAddress != nil {
			return u.Hostname(), nil
		}
	}
	return "", refusef("passkeys work only at a name of the gateway's own: open the console at localhost, or at the url under [http]")
}

func (h Holder) descriptors(host string) (list []protocol.CredentialDescriptor) {
	for _, key := range h.Keys {
		if id, err := encoding.DecodeString(key.ID); err == nil && key.Host == host {
			list = append(list, protocol.CredentialDescriptor{Type: protocol.PublicKeyCredentialType, CredentialID: id})
		}
	}
	return list
}

func explain(err error) error {
	if fault, ok := errors.AsType[*protocol.Error](err); ok && fault.DevInfo != "" {
		return refusef("%v (%.200s)", err, fault.DevInfo)
	}
	return refusef("%v", err)
}
