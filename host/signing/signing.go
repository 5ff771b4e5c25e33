// Package signing ties a module's digest to the keys that vouch for it. It never parses a module.
//
// The signatures of MODULE are in MODULE.sig, a signed note (golang.org/x/mod/sumdb/note, Ed25519) whose text is
//
//	tollgate plugin v1
//	sha256 HEX
//
// The first line keeps a key's signature on anything else from counting here.
package signing

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// Path returns the file that holds a module's signatures.
func Path(module string) string { return module + ".sig" }

func statement(module call.Digest) string {
	return "tollgate plugin v1\nsha256 " + module.String() + "\n"
}

// CheckKey says what is wrong with a public key. Its error does not quote the text, which may be a private key.
func CheckKey(public string) error {
	if strings.HasPrefix(public, "PRIVATE+KEY+") {
		return errors.New("this is a private key: keep it secret, and give the public one that `tollgate plugin keygen` printed")
	}
	if _, err := note.NewVerifier(public); err != nil {
		return errors.New("this is not a public key: give the whole line NAME+ID+KEY that `tollgate plugin keygen` printed")
	}
	return nil
}

// Sign returns a signature file for a module. It keeps the signatures in earlier, if those are of the same module.
func Sign(module call.Digest, private string, earlier []byte) ([]byte, error) {
	signer, err := note.NewSigner(private)
	if err != nil {
		return nil, errors.New("it is not a private key: give a file that `tollgate plugin keygen` wrote")
	}
	signed, err := open(module, earlier, nil)
	if err != nil {
		signed = &note.Note{Text: statement(module)}
	}
	return note.Sign(signed, signer)
}

// A Signer is a key that a signature file names. Anyone can write a name, so it means nothing unless Trusted.
type Signer struct {
	// Key is NAME+ID, the start of the public key.
	Key     string `json:"key"`
	Trusted bool   `json:"trusted"`
}

// Signers returns who signed a module, the trusted first.
func Signers(module call.Digest, file []byte, trusted []string) (signers []Signer, err error) {
	signed, err := open(module, file, trusted)
	if err != nil {
		return nil, err
	}
	for i, sig := range slices.Concat(signed.Sigs, signed.UnverifiedSigs) {
		signers = append(signers, Signer{fmt.Sprintf("%s+%08x", sig.Name, sig.Hash), i < len(signed.Sigs)})
	}
	return signers, nil
}

// Verify returns nil only if one of the trusted keys signed this module.
func Verify(module call.Digest, file []byte, trusted []string) error {
	signers, err := Signers(module, file, trusted)
	if err == nil && !signers[0].Trusted {
		err = fmt.Errorf("it is signed by %.100q, which is not in `trusted_keys`: sign it with a key that is", signers[0].Key)
	}
	return err
}

// open returns a note about this module with at least one signature, and none that falsely names a trusted key.
func open(module call.Digest, file []byte, trusted []string) (*note.Note, error) {
	var verifiers []note.Verifier
	for _, key := range slices.Compact(slices.Sorted(slices.Values(trusted))) {
		verifier, err := note.NewVerifier(key)
		if err != nil {
			return nil, CheckKey(key)
		}
		verifiers = append(verifiers, verifier)
	}
	// Git on Windows gives a text file CRLF line ends.
	signed, err := note.Open(bytes.ReplaceAll(file, []byte("\r\n"), []byte("\n")), note.VerifierList(verifiers...))
	if unknown, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		signed = unknown.Note
	} else if err != nil {
		return nil, fmt.Errorf("its signature file is not valid (%w): sign the module again", err)
	}
	if signed.Text != statement(module) {
		return nil, errors.New("it is not the module that was signed: restore the file, or sign it again if you changed it")
	}
	return signed, nil
}
