// Package stored holds the versions of stored policies, and the set of those that count.
//
//	proposed ──→ scheduled ──→ active ──→ superseded, expired
//	   └──→ rejected, withdrawn
//
// What a version says never changes. It counts only while the sealed set names its digest, and a set that cannot be
// read whole is never used in part.
package stored

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/review"
)

// A State is where a version stands.
type State string

// The states that are stored.
const (
	Proposed  State = "proposed"
	Ratified  State = "ratified"
	Rejected  State = "rejected"
	Withdrawn State = "withdrawn"
)

// The states that are shown: [Set.State] puts one of the first five in place of Ratified.
const (
	Scheduled  State = "scheduled"
	Active     State = "active"
	Expired    State = "expired"
	Superseded State = "superseded"
	Retired    State = "retired" // a retirement that was ratified
	Damaged    State = "damaged" // its row was not written with the key
)

// The causes of a refusal that a front may tell apart.
var (
	ErrInvalid  = errors.New("this cannot be accepted")
	ErrNotFound = errors.New("no such policy")
	ErrConflict = errors.New("nothing was changed")
	ErrDamaged  = errors.New("the stored policies cannot be trusted")
)

// A Version is one text that was proposed for a path, and what became of it.
type Version struct {
	// Name is path@version.
	Name   string `json:"policy"`
	Path   string `json:"path"`
	Number int64  `json:"version"`
	State  State  `json:"state"`
	// Digest covers the name and the next four fields: all that a reviewer ratifies.
	Digest     string `json:"digest"`
	Supersedes string `json:"supersedes,omitzero"`
	// Retires says that the version has no text, and leaves its path with no policy.
	Retires bool     `json:"retires,omitzero"`
	Text    string   `json:"text,omitzero"`
	Modules []Module `json:"modules,omitempty"`

	// These repeat what Text says.
	Description string    `json:"description,omitzero"`
	Severity    string    `json:"severity,omitzero"`
	ActiveFrom  time.Time `json:"active_from,omitzero"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`

	ProposedBy string `json:"proposed_by"`
	// ProposerSubject is a proposing reviewer's at the OIDC issuer.
	ProposerSubject string    `json:"proposer_subject,omitzero"`
	ProposedAt      time.Time `json:"proposed_at"`
	// ReviewAskedAt is when a caller first asked for the ratification.
	ReviewAskedAt time.Time     `json:"review_asked_at,omitzero"`
	Ratifications []review.Vote `json:"ratifications,omitempty"`
	RatifiedAt    time.Time     `json:"ratified_at,omitzero"`
	// Closing is the rejection or the withdrawal.
	Closing *review.Vote `json:"closing,omitzero"`
}

// A Module names the bytes that came with a version.
type Module struct {
	Name   string `json:"name"`
	SHA256 string `json:"sha256"`
	Size   int    `json:"size"`
}

// Sum returns what v's Digest must be.
func (v *Version) Sum() string {
	return call.DigestOf([]byte("tollgate policy v1"), []byte(v.Name), []byte(v.Supersedes), call.Marshal(v.Retires), []byte(v.Text), call.Marshal(v.Modules)).String()
}

// ProposedByThem reports whether who made the proposal, as a reviewer or as a principal.
func (v *Version) ProposedByThem(who review.Reviewer) bool {
	return who.Is(v.ProposedBy) || who.Subject != "" && who.Subject == v.ProposerSubject
}

// A Ref names a version, or with no Number a path.
type Ref struct {
	Path   string
	Number int64
}

func (r Ref) String() string {
	if r.Number == 0 {
		return r.Path
	}
	return r.Path + "@" + strconv.FormatInt(r.Number, 10)
}

// Ref returns the name of v.
func (v *Version) Ref() Ref { return Ref{v.Path, v.Number} }

const maxPath = 200

var segment = regexp.MustCompile(`^[a-z0-9][a-z0-9_-]*$`)

// ParsePath checks a path, and drops its leading slash.
func ParsePath(path string) (string, error) {
	path = strings.TrimPrefix(path, "/")
	segments := strings.Split(path, "/")
	switch {
	case slices.Contains(segments, "history") || slices.Contains(segments, "_meta"):
		return "", fmt.Errorf("%w: history and _meta are reserved in a path: choose another name", ErrInvalid)
	case len(path) > maxPath || slices.ContainsFunc(segments, func(s string) bool { return !segment.MatchString(s) }):
		return "", fmt.Errorf("%w: %.60q is not a path: write up to %d characters as in billing/refunds, in parts of a-z, 0-9, _ and - that start with a letter or digit",
			ErrInvalid, path, maxPath)
	}
	return path, nil
}

// ParseRef reads PATH or PATH@VERSION.
func ParseRef(name string) (r Ref, err error) {
	path, number, numbered := strings.Cut(name, "@")
	if numbered {
		if r.Number, err = strconv.ParseInt(number, 10, 64); err != nil || r.Number < 1 {
			return Ref{}, fmt.Errorf("%w: %.20q is not a version: write a number from 1, as in billing/refunds@2", ErrInvalid, number)
		}
	}
	r.Path, err = ParsePath(path)
	return r, err
}
