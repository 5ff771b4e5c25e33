// Package testpasskey is a browser and an authenticator in software, written from the WebAuthn specification.
package testpasskey

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"slices"
)

// The flags of authenticator data (§6.1).
const (
	Present  = 0x01
	Verified = 0x04
	attested = 0x40
)

var encode = base64.RawURLEncoding.EncodeToString

// An Authenticator holds one ES256 credential. Change a copy to make it misbehave.
type Authenticator struct {
	Host, Origin string
	Flags        byte
	CrossOrigin  bool
	ID           []byte
	key          *ecdsa.PrivateKey
}

// New makes a credential for a relying party, to be used from a page at origin.
func New(host, origin string) Authenticator {
	return Authenticator{Host: host, Origin: origin, Flags: Present | Verified, ID: []byte(rand.Text()), key: must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))}
}

// CredentialID returns the id as WebAuthn's JSON has it.
func (a Authenticator) CredentialID() string { return encode(a.ID) }

// Line returns what the config needs to trust a.
func (a Authenticator) Line() string { return a.Host + " " + encode(a.ID) + " " + encode(a.public()) }

// Create answers navigator.credentials.create. The challenge is in base64url.
func (a Authenticator) Create(challenge string) []byte {
	data := slices.Concat(a.data(attested), make([]byte, 16), []byte{0, byte(len(a.ID))}, a.ID, a.public())
	object := slices.Concat([]byte("\xa3\x63fmt\x64none\x67attStmt\xa0\x68authData\x58"), []byte{byte(len(data))}, data)
	return a.credential(a.client("webauthn.create", challenge), fmt.Sprintf(`"attestationObject":%q`, encode(object)))
}

// Get answers navigator.credentials.get.
func (a Authenticator) Get(challenge string) []byte {
	client, data := a.client("webauthn.get", challenge), a.data(0)
	clientHash := sha256.Sum256(client)
	signed := sha256.Sum256(slices.Concat(data, clientHash[:]))
	signature := must(ecdsa.SignASN1(rand.Reader, a.key, signed[:]))
	return a.credential(client, fmt.Sprintf(`"authenticatorData":%q,"signature":%q`, encode(data), encode(signature)))
}

func (a Authenticator) public() []byte {
	point := must(a.key.PublicKey.Bytes())
	return slices.Concat([]byte("\xa5\x01\x02\x03\x26\x20\x01\x21\x58\x20"), point[1:33], []byte("\x22\x58\x20"), point[33:])
}

func (a Authenticator) data(flags byte) []byte {
	host := sha256.Sum256([]byte(a.Host))
	return append(host[:], a.Flags|flags, 0, 0, 0, 0)
}

func (a Authenticator) client(ceremony, challenge string) []byte {
	return fmt.Appendf(nil, `{"type":%q,"challenge":%q,"origin":%q,"crossOrigin":%t}`, ceremony, challenge, a.Origin, a.CrossOrigin)
}

func (a Authenticator) credential(client []byte, rest string) []byte {
	return fmt.Appendf(nil, `{"id":%q,"rawId":%[1]q,"type":"public-key","clientExtensionResults":{},"response":{"clientDataJSON":%q,%s}}`, encode(a.ID), encode(client), rest)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
