// Package passkey checks WebAuthn ceremonies (https://www.w3.org/TR/webauthn-3/).
//
// An assertion is good for one decision, once, from the reviewer's own key, with user verification, on our origin.
// Enrolment grants nothing: it yields a line of text, and a key counts only once that line is in the config.
package passkey

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-webauthn/webauthn/protocol/webauthncbor"
	"github.com/go-webauthn/webauthn/protocol/webauthncose"
)

var encoding = base64.RawURLEncoding.Strict()

// algorithms are those that are asked for, and so the only ones that a key may name (§7.1).
var algorithms = []webauthncose.COSEAlgorithmIdentifier{webauthncose.AlgES256, webauthncose.AlgEdDSA, webauthncose.AlgRS256}

// A Key is the public half of a passkey. Its line in the config is "HOST ID KEY", the last two in base64url.
type Key struct {
	Host   string // the relying party that it was made for
	ID     string // of the credential, in base64url
	Public string // a COSE key
}

// ParseKey reverses String.
func ParseKey(line string) (Key, error) {
	words := strings.Fields(line)
	if len(words) != 3 {
		return Key{}, errors.New("it is not three words")
	}
	if _, err := encoding.DecodeString(words[1]); err != nil {
		return Key{}, errors.New("its second word is not base64url")
	}
	public, err := encoding.DecodeString(words[2])
	if err == nil {
		_, err = webauthncose.ParsePublicKey(public)
	}
	var kind webauthncose.PublicKeyData
	if err != nil || webauthncbor.Unmarshal(public, &kind) != nil || !slices.Contains(algorithms, webauthncose.COSEAlgorithmIdentifier(kind.Algorithm)) {
		return Key{}, errors.New("its third word is not a public key for ES256, EdDSA or RS256")
	}
	return Key{strings.ToLower(words[0]), words[1], string(public)}, nil
}

func (k Key) String() string {
	return fmt.Sprint(k.Host, " ", k.ID, " ", encoding.EncodeToString([]byte(k.Public)))
}
