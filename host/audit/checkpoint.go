package audit

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Checkpoint is the signed word that the log's first Size events have the Merkle root Root.
type Checkpoint struct {
	Size int64     `json:"size"`
	Root tlog.Hash `json:"root"`
	Time time.Time `json:"time"`
	// Note is all of that with its signature, in the form of https://c2sp.org/tlog-checkpoint.
	Note string `json:"note"`

	restored   time.Time // the last restore of its log, if there was one
	generation int       // the place of its signer in the list that it was checked against
}

const (
	originPrefix = "tollgate/"
	timeLine     = "time " + time.RFC3339Nano
	restoredLine = "restored " + time.RFC3339Nano
)

// checkpoint signs the log as far as it has been walked.
func (w *walk) checkpoint(at time.Time) Checkpoint {
	s := newSigner(w.key, w.secret)
	c := Checkpoint{Size: w.tree.size, Root: w.tree.root(), Time: at.UTC(), restored: w.excuse.until, generation: w.secret.Generation}
	text := fmt.Sprintf("%s\n%d\n%s\n%s\n", s.Name(), c.Size, c.Root, c.Time.Format(timeLine))
	if !c.restored.IsZero() {
		text += c.restored.Format(restoredLine) + "\n"
	}
	c.Note = s.signNote(text)
	return c
}

func openCheckpoint(signed string, trusted []PublicKey) (Checkpoint, error) {
	for i, k := range trusted {
		text, err := k.openNote(signed)
		if _, other := errors.AsType[*note.UnverifiedNoteError](err); other {
			continue
		}
		c := Checkpoint{Note: signed, generation: i}
		if err != nil || !c.parse(text, k.verifier.Name()) {
			return Checkpoint{}, errors.New("it is damaged or forged")
		}
		if k.Retired && c.Size > k.Until {
			return Checkpoint{}, fmt.Errorf("it covers %d events, but its key was retired after %d", c.Size, k.Until)
		}
		return c, nil
	}
	return Checkpoint{}, errors.New("it was signed with another key, of another log or of a later rotation: `tollgate audit key` prints a log's present keys")
}

func (c *Checkpoint) parse(text, origin string) bool {
	lines := strings.Split(text, "\n")
	if len(lines) < 5 || lines[0] != origin {
		return false
	}
	var errs [4]error
	c.Size, errs[0] = strconv.ParseInt(lines[1], 10, 64)
	c.Root, errs[1] = tlog.ParseHash(lines[2])
	c.Time, errs[2] = time.Parse(timeLine, lines[3])
	if lines[4] != "" {
		c.restored, errs[3] = time.Parse(restoredLine, lines[4])
	}
	return errors.Join(errs[:]...) == nil && c.Size >= 0
}

// SplitCheckpoints returns the notes in a text that has one after another, however its lines end.
func SplitCheckpoints(text string) (notes []string, err error) {
	const signature = "— "
	var one strings.Builder
	signed := false
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff") + "\n\n") {
		line = strings.TrimSpace(line)
		if signed && !strings.HasPrefix(line, signature) {
			notes = append(notes, one.String())
			one.Reset()
		}
		if signed = strings.HasPrefix(line, signature); (line != "" || one.Len() > 0) && !strings.HasPrefix(line, "#") {
			one.WriteString(line + "\n")
		}
	}
	if notes == nil || one.Len() > 0 {
		return nil, errors.New("it does not hold whole checkpoints: give what `tollgate audit checkpoint` prints, as UTF-8")
	}
	return notes, nil
}
