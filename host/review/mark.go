package review

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// MaxMarks is the most lasting tokens that one principal may carry.
const MaxMarks = 256

// ErrLasting is why a mark is not cleared, besides the reasons for which an approval is not accepted.
var ErrLasting = errors.New("this mark lasts until its time is up")

// A Mark is a lasting token that a principal carries.
type Mark struct {
	ID        string `json:"id"`
	Principal string `json:"principal"`
	// Token is empty if the row was tampered with.
	Token string `json:"token"`
	// Rule, Call, Server and Tool tell of the last call to give it, and Since of the first.
	Rule    string    `json:"rule"`
	Call    string    `json:"call"`
	Server  string    `json:"server"`
	Tool    string    `json:"tool"`
	Since   time.Time `json:"since"`
	Expires time.Time `json:"expires"`
}

// MarkID is the same whenever a principal carries a token, and tells nothing of the token.
func (t Table) MarkID(principal, token string) string {
	sum := call.DigestOf([]byte("mark"), []byte(principal), []byte(token))
	return t.Key.Blind(sum[:])[:20]
}

func markPlace(id, principal string) []byte { return []byte("mark " + id + principal) }

// Marks returns the marks of all principals that are in force, the next to end first.
func (t Table) Marks(now time.Time) ([]Mark, error) {
	return t.marks("SELECT id, principal, expires, sealed FROM marks WHERE expires > $1 ORDER BY expires", now.UnixMicro())
}

// MarksOf returns one principal's marks that are in force.
func (t Table) MarksOf(principal string, now time.Time) ([]Mark, error) {
	return t.marks("SELECT id, principal, expires, sealed FROM marks WHERE principal = $1 AND expires > $2", principal, now.UnixMicro())
}

func (t Table) marks(query string, args ...any) (marks []Mark, err error) {
	for row, err := range t.Tx.Query(query, args...) {
		if err != nil {
			return nil, err
		}
		m := Mark{ID: row.Text(0), Principal: row.Text(1), Expires: time.UnixMicro(row.Int(2)).UTC()}
		if plain, err := t.Key.Unseal(row.Bytes(3), markPlace(m.ID, m.Principal)); err == nil {
			if err := json.Unmarshal(plain, &m); err != nil {
				return nil, err
			}
		}
		marks = append(marks, m)
	}
	return marks, nil
}

// Tokens returns the tokens of a principal's marks, in order of name.
func (t Table) Tokens(principal string, now time.Time) (tokens []string, err error) {
	marks, err := t.MarksOf(principal, now)
	for _, m := range marks {
		if tokens = append(tokens, m.Token); m.Token == "" {
			return nil, fmt.Errorf("the caller's mark %s was tampered with: a reviewer can end it with `tollgate marks clear`", m.ID)
		}
	}
	slices.Sort(tokens)
	return tokens, err
}

// PutMark adds or replaces m.
func (t Table) PutMark(m Mark) error {
	return t.Tx.Exec("INSERT INTO marks (id, principal, expires, sealed) VALUES ($1, $2, $3, $4) ON CONFLICT (id) DO UPDATE SET expires = $3, sealed = $4",
		m.ID, m.Principal, m.Expires.UnixMicro(), t.Key.Seal(call.Marshal(m), markPlace(m.ID, m.Principal)))
}

// DeleteMark removes a mark.
func (t Table) DeleteMark(id string) error { return t.Tx.Exec("DELETE FROM marks WHERE id = $1", id) }

// CheckClearing refuses a reviewer who could not alone approve the calls that m holds under these demands,
// since clearing it lets them all through.
func (m Mark) CheckClearing(v Vote, demands []Demand) error {
	if len(demands) == 0 {
		demands = []Demand{{}}
	}
	for _, d := range demands {
		switch {
		case d.Approvers > 1 || d.Passkey:
			return fmt.Errorf("%w, because rule %q may take a passkey or several approvers for the calls that it holds: approve those one by one", ErrLasting, d.Rule)
		case v.Is(m.Principal) && !d.Self:
			return fmt.Errorf("%w, or clear their own mark: ask another reviewer", ErrSelfApproval)
		case !v.qualifies(d):
			return d.errRole()
		}
		if err := d.CheckReason(v); err != nil {
			return err
		}
	}
	return nil
}
