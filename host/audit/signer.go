package audit

import (
	"crypto/ed25519"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/tollgate-mcp/tollgate/host/keys"
	"github.com/tollgate-mcp/tollgate/host/store"
)

// A signer signs notes with one secret, in the name of the log.
type signer struct {
	note.Verifier
	public string
	secret *keys.Secret
}

func newSigner(key *keys.Key, secret *keys.Secret) signer {
	// Neither can fail: the name is plain, and the key has the right size.
	public, _ := note.NewEd25519VerifierKey(originPrefix+key.ID, secret.SigningKey().Public().(ed25519.PublicKey))
	verifier, _ := note.NewVerifier(public)
	return signer{verifier, public, secret}
}

func (s signer) Sign(text []byte) ([]byte, error) {
	return ed25519.Sign(s.secret.SigningKey(), text), nil
}

func (s signer) signNote(text string) string {
	signed, _ := note.Sign(&note.Note{Text: text}, s) // the text is this package's own, and ends its last line
	return string(signed)
}

// A PublicKey checks what one secret has signed.
type PublicKey struct {
	// Key is a verifier key of https://c2sp.org/signed-note.
	Key string `json:"key"`
	// Retired keys are good only for checkpoints of up to Until events.
	Retired bool  `json:"retired"`
	Until   int64 `json:"until,omitzero"`

	verifier note.Verifier
}

func (k PublicKey) String() string {
	if k.Retired {
		return fmt.Sprintf("%s until=%d", k.Key, k.Until)
	}
	return k.Key
}

// IsPublicKey reports whether text begins like one.
func IsPublicKey(text string) bool {
	return strings.HasPrefix(text, originPrefix) && strings.Contains(text, "+")
}

// ParsePublicKeys reads one key from each line that is neither empty nor a comment.
func ParsePublicKeys(text string) (all []PublicKey, err error) {
	for i, line := range strings.Split(strings.TrimPrefix(text, "\ufeff"), "\n") {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(line)
		if len(words) == 0 {
			continue
		}
		k := PublicKey{Key: words[0], Retired: len(words) > 1}
		if k.verifier, err = note.NewVerifier(k.Key); err == nil && k.Retired {
			k.Until, err = strconv.ParseInt(strings.TrimPrefix(strings.Join(words[1:], " "), "until="), 10, 64)
		}
		if err != nil {
			return nil, fmt.Errorf("line %d is not a public key: give what `tollgate audit key` prints, as UTF-8", i+1)
		}
		all = append(all, k)
	}
	if all == nil {
		return nil, errors.New("there is no public key in it: give what `tollgate audit key` prints")
	}
	return all, nil
}

// ownKeys returns the public key of each secret, oldest first.
func ownKeys(key *keys.Key) (all []PublicKey) {
	for _, secret := range key.Secrets() {
		s := newSigner(key, secret)
		all = append(all, PublicKey{Key: s.public, verifier: s.Verifier})
	}
	return all
}

// openNote returns the text of a note, if k has signed it.
func (k PublicKey) openNote(signed string) (string, error) {
	n, err := note.Open([]byte(signed), note.VerifierList(k.verifier))
	if err != nil {
		return "", err
	}
	return n.Text, nil
}

// PublicKeys returns the key in force, and then the retired ones, newest first.
func (g *Log) PublicKeys() (all []PublicKey, err error) {
	since := map[string]int64{g.Key.ID: 0}
	err = g.DB.Read(func(tx store.Tx) error {
		for row, err := range tx.Query("SELECT id, since FROM keys") {
			if err != nil {
				return err
			}
			since[row.Text(0)] = row.Int(1)
		}
		return nil
	})
	secrets, until := g.Key.Secrets(), int64(0)
	for i := len(secrets) - 1; i >= 0; i-- {
		if first, used := since[secrets[i].ID]; used {
			s := newSigner(g.Key, secrets[i])
			all, until = append(all, PublicKey{s.public, all != nil, until, s.Verifier}), max(first-1, 0)
		}
	}
	return all, err
}
