package audit

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/store"
)

// live gives the log an honest past, of several processes that write, sign, rotate, prune and restore on purpose.
func (s *site) live(t *rapid.T) {
	all := []*site{s, s.process("checkpoints")}
	for range rapid.IntRange(1, 4).Draw(t, "steps") {
		p := rapid.SampledFrom(all).Draw(t, "process")
		p.add(rapid.SampledFrom([]int{3, 20, 128, 255, 256, 300}).Draw(t, "events"))
		switch x := p.held(); rapid.SampledFrom([]string{"crash", "sign", "rotate", "prune", "restore"}).Draw(t, "then") {
		case "sign":
			p.sign()
		case "rotate":
			p.rotate()
		case "restore":
			p.backUp()
			p.add(rapid.IntRange(1, 300).Draw(t, "lost"))
			s.sign()
			p.restore()
			check(t, p.Restored(background, "on purpose"))
		case "prune":
			p.pruneThrough(rapid.Int64Range(x.base+1, x.last-2).Draw(t, "through"))
		}
	}
}

func (s *site) row(seq int64) (l link) {
	for found, err := range links(background, s.DB, span{seq, seq}, false) {
		check(s.t, err)
		l = link{seq, bytes.Clone(found.body), bytes.Clone(found.mac)}
	}
	return l
}

func (s *site) put(seq int64, l link) {
	s.exec("DELETE FROM events WHERE seq = $1", seq)
	s.exec(inserts[1], seq, l.body, l.mac)
}

// shift renumbers the events from seq on.
func (s *site) shift(seq, by int64) {
	s.exec("UPDATE events SET seq = -(seq + $2) WHERE seq >= $1", seq, by)
	s.exec("UPDATE events SET seq = -seq WHERE seq < 0")
}

// G27 and G28 are the cases "truncate" and "rewrite".
func TestVerificationCatchesAllThatACheckpointCovers(t *testing.T) {
	site := newSite(t)
	rapid.Check(t, func(t *rapid.T) {
		s := site.anew(t)
		s.live(t)
		s.sound()
		s.backUp()
		backup := s.held()
		s.add(rapid.IntRange(3, 300).Draw(t, "signed"))
		signed := s.sign()
		s.add(rapid.IntRange(0, 3).Draw(t, "unsigned"))
		x := s.held()
		if r := s.sound(signed.Note); r.Signed != signed.Size || r.Events != x.last-x.base || r.Pruned != x.base {
			t.Fatal(r, x)
		}
		var outside []string
		if rapid.Bool().Draw(t, "only an outside checkpoint is left") {
			check(t, os.RemoveAll(string(s.Checkpoints)))
			outside = []string{signed.Note}
		}
		at := rapid.Int64Range(x.base+1, signed.Size-2).Draw(t, "at")
		later := rapid.Int64Range(at+1, signed.Size-1).Draw(t, "later")
		found := func(from, to int64, kinds ...string) {
			t.Helper()
			f := s.fault(outside...)
			if s.held().base > x.base && f.Seq <= at && f.Kind == Missing && s.all(Filter{Text: fmt.Sprintf(`"through":%d,`, x.base)}) == nil {
				return // the account of what was pruned went with the log's start, so those events count as missing too
			}
			if f.Seq < from || f.Seq > to || !strings.Contains(strings.Join(kinds, " "), f.Kind) {
				t.Fatal("got", f, "and not", kinds, "from", from, "to", to)
			}
		}
		switch rapid.SampledFrom([]string{"edit", "drop", "drop the start", "close gap", "reorder", "insert", "forge", "truncate", "rewrite", "restore", "fork"}).Draw(t, "how") {
		case "edit":
			l := s.row(at)
			b := rapid.SampledFrom([][]byte{l.body, l.mac}).Draw(t, "column")
			b[rapid.IntRange(0, len(b)-1).Draw(t, "byte")] ^= 1 << rapid.IntRange(0, 7).Draw(t, "bit")
			s.put(at, l)
			found(at, at, Altered, Misplaced, UnknownKey)
		case "drop":
			s.exec("DELETE FROM events WHERE seq BETWEEN $1 AND $2", at, later)
			found(at, at, Missing)
		case "drop the start": // if it can, up to a waypoint, as pruning would
			s.exec("DELETE FROM events WHERE seq <= $1", max(x.base+1, later/blockSize*blockSize))
			at = x.base + 1
			found(at, at, Missing)
		case "close gap":
			s.exec("DELETE FROM events WHERE seq = $1", at)
			s.shift(at, -1)
			found(at, at, Misplaced)
		case "reorder":
			first, second := s.row(at), s.row(later)
			s.put(at, second)
			s.put(later, first)
			found(at, at, Misplaced)
		case "insert":
			l := s.row(later)
			s.shift(at, 1)
			s.put(at, l)
			found(at, at, Misplaced)
		case "forge":
			l := s.row(x.last)
			l.body, _ = (&Event{Seq: x.last + 1, Key: string(secretID(l.body)), Type: Approval}).appendBody(nil)
			s.put(x.last+1, l)
			found(x.last+1, x.last+1, Altered)
		case "truncate":
			s.exec("DELETE FROM events WHERE seq >= $1", at)
			if s.held().last == 0 {
				found(1, 1, CutOff)
			} else {
				found(at, at, CutOff)
			}
		case "rewrite": // with the key
			s.exec("DELETE FROM events WHERE seq >= $1", later)
			s.add(int(x.last - later + 1))
			found(x.base+1, later, CutOff)
		case "restore":
			s.restore()
			found(backup.last+1, backup.last+1, RolledBack)
		case "fork":
			s.restore()
			s.add(400)
			if outside == nil {
				failsWith(t, errOf(s.process("checkpoints").Checkpoint(background)), "lacks events")
			}
			found(x.base+1, backup.last+1, RolledBack)
		}
		if outside == nil { // No upkeep hides it, whether that fails or not.
			p := s.process("checkpoints")
			_ = p.Rotate(background, p.Key.Grow)
			_, _ = p.Reindex(background)
			_, _ = p.Prune(background, p.Now())
			p.fault()
		}
	})
}

func TestWithoutACheckpointVerificationSaysWhatItCannotProve(t *testing.T) {
	s := newSite(t)
	s.add(10)
	s.sign()
	s.add(10)
	s.exec("DELETE FROM events WHERE seq > 15")
	if r := s.sound(); !strings.Contains(r.Unproven, "events after number 10 were cut off") {
		t.Error(r)
	}
	s.exec("DELETE FROM events")
	s.fails(CutOff, 1)
	if r := s.process("empty").sound(); r.Signed != 0 || !strings.Contains(r.Unproven, "No checkpoint covers the log") {
		t.Error(r)
	}
}

// A power cut takes back the commits since the last flush.
func TestNothingIsSignedThatAPowerCutCouldTakeBack(t *testing.T) {
	s := newSite(t)
	write := s.Write
	s.Write = func(do func(store.Tx, *Writer) error) error {
		spy := new(flushSpy)
		err := write(func(tx store.Tx, w *Writer) error { spy.Tx = tx; return do(spy, w) })
		if spy.flushed {
			s.backUp()
		}
		return err
	}
	s.add(300)
	s.sign()
	s.add(5)
	s.restore()
	if r := s.sound(); r.Signed != 300 {
		t.Fatal(r)
	}
}

func TestNothingIsSignedThatACrashTookBackWhileItWasRead(t *testing.T) {
	s := newSite(t)
	s.add(3)
	s.backUp()
	s.add(2)
	other := s.process("other")
	s.Write = func(do func(store.Tx, *Writer) error) error {
		s.restore()
		other.add(4)
		return other.Write(do)
	}
	failsWith(t, errOf(s.Checkpoint(t.Context())), "gone again")
	s.sound()
}

type flushSpy struct {
	store.Tx
	flushed bool
}

func (f *flushSpy) Flush() { f.flushed = true }
