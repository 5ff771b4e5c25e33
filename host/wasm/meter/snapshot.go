package meter

import (
	"bytes"
	"errors"
	"sort"

	"github.com/tetratelabs/wazero/api"
)

// A Snapshot is a guest's memory and mutable globals. It never changes, so machines may share it.
type Snapshot struct {
	root    *Snapshot // the full copy that it builds on, or itself
	whole   []byte    // the root's memory; past its end all is zeros, as in grown memory
	size    uint32
	changed []extent // where it differs from whole, in order
	own     int      // bytes in changed
	globals []uint64
}

// An extent is a run of memory.
type extent struct {
	span
	bytes []byte
}

// Snapshot records the machine's state between runs, and the machine then counts as being at it.
// With no base it is a full copy. Otherwise it holds only what differs from the full copy behind base.
func (m *Machine) Snapshot(base *Snapshot) (*Snapshot, error) {
	all := m.all()
	guest := all[m.prefix:]
	s := &Snapshot{size: uint32(len(guest))}
	switch {
	case base == nil:
		s.root, s.whole = s, sparseCopy(guest)
	case m.at == nil || m.at.root != base.root:
		return nil, errors.New("the instance did not start from this snapshot: restore or adopt it first")
	case all[m.prefix-taintedFlag] != 0:
		return nil, errors.New("the module changed a table, a segment, or a vector or reference global after it started, " +
			"which cannot be undone: do that in its start function or _initialize")
	default:
		s.root, s.whole = base.root, base.whole
		for _, e := range m.at.changed {
			m.Writable(e.start, e.end-e.start) // so that the cards cover all that may differ from the root
		}
		s.diff(guest, m.cards(all))
	}
	for _, g := range m.globals {
		s.globals = append(s.globals, g.Get())
	}
	m.Adopt(s)
	return s, nil
}

// sparseCopy leaves the pages of zeros untouched, so that the system need not supply them. Most of a guest's are.
func sparseCopy(guest []byte) []byte {
	const page = 4096
	var zeros [page]byte
	whole := make([]byte, len(guest))
	for at := 0; at < len(guest); at += page {
		if part := guest[at : at+page]; !bytes.Equal(part, zeros[:]) {
			copy(whole[at:], part)
		}
	}
	return whole
}

// diff fills in changed. Set-up touches a few bytes in many places, so it compares in less than cards.
func (s *Snapshot) diff(guest, cards []byte) {
	const grain = 128
	var zeros [grain]byte
	differs := func(at uint32) bool {
		switch {
		case cards[(max(at, reach)-reach)>>cardBits]|cards[min(at+grain+reach, s.size)>>cardBits] == 0:
			return false
		case int(at) < len(s.whole):
			return !bytes.Equal(guest[at:at+grain], s.whole[at:at+grain])
		}
		return !bytes.Equal(guest[at:at+grain], zeros[:])
	}
	for at := uint32(0); at < s.size; at += grain {
		start := at
		for at < s.size && differs(at) {
			at += grain
		}
		if at > start {
			s.changed, s.own = append(s.changed, extent{span{start, at}, bytes.Clone(guest[start:at])}), s.own+int(at-start)
		}
	}
}

// Own returns the bytes in which s differs from its full copy, which is what it costs a machine to arrive at s or leave it.
func (s *Snapshot) Own() int { return s.own }

// copyRoot makes part of guest equal to the full copy.
func (s *Snapshot) copyRoot(guest []byte, part span) {
	to := guest[part.start:part.end]
	clear(to[copy(to, s.whole[min(int(part.start), len(s.whole)):]):])
}

// copyTo makes part of guest equal to the snapshot.
func (s *Snapshot) copyTo(guest []byte, part span) {
	i := sort.Search(len(s.changed), func(i int) bool { return s.changed[i].end > part.start })
	for _, e := range s.changed[i:] {
		if e.start >= part.end {
			break
		}
		start, end := max(e.start, part.start), min(e.end, part.end)
		s.copyRoot(guest, span{part.start, start})
		copy(guest[start:end], e.bytes[start-e.start:])
		part.start = end
	}
	s.copyRoot(guest, part)
}

// Adopt declares that the machine is at base, as a fresh instance is once it has replayed
// the deterministic start that led to base. It copies nothing.
func (m *Machine) Adopt(base *Snapshot) {
	all := m.all()
	clear(m.cards(all))
	m.arrive(all, base)
}

func (m *Machine) cards(all []byte) []byte { return all[:cardsFor(uint32(len(all))-m.prefix)] }

func (m *Machine) arrive(all []byte, s *Snapshot) {
	all[m.prefix-taintedFlag], all[m.prefix-refusedFlag] = 0, 0
	m.room.Set(m.fullRoom)
	m.at = s
}

// At returns the snapshot that the machine was last at, which is the quickest to restore.
func (m *Machine) At() *Snapshot { return m.at }

// Fits reports whether Restore would succeed: the machine and s build on the same full copy, it is no
// larger than s, and it has not written to a table, a segment, or a vector or reference global.
func (m *Machine) Fits(s *Snapshot) bool { return m.fits(m.all(), s) }

func (m *Machine) fits(all []byte, s *Snapshot) bool {
	return m.at != nil && m.at.root == s.root && uint32(len(all))-m.prefix <= s.size && all[m.prefix-taintedFlag] == 0
}

// maxShrink bounds the pages that an idle machine keeps from the system.
const maxShrink = 16 << 20

// Shrink undoes a little growth since the machine was at s, so that it may fit s again.
// resize must give the memory a smaller size, or else leave it alone.
func (m *Machine) Shrink(s *Snapshot, resize func(memory api.Memory, size uint64)) {
	if grown := uint32(m.Size()) - s.size; m.at != s || grown == 0 || grown > maxShrink {
		return
	}
	all := m.all()
	cards, guest := m.cards(all), all[m.prefix:]
	for card := max(0, int(s.size)-reach-cardSize) >> cardBits; card < len(cards); card++ {
		start, end := max(card<<cardBits-reach, int(s.size)), min((card+1)<<cardBits+reach, len(guest))
		if cards[card] != 0 && start < end {
			clear(guest[start:end]) // as the next grow must find it
		}
	}
	clear(cards[cardsFor(s.size):])
	resize(m.memory, uint64(m.prefix+s.size))
}

// Restore makes memory and globals identical to s, between runs, and clears TooDeep and MemoryRefused.
// If the machine does not fit s, it changes nothing and returns false.
func (m *Machine) Restore(s *Snapshot) bool {
	all := m.all()
	if !m.fits(all, s) {
		return false
	}
	if short := m.prefix + s.size - uint32(len(all)); short > 0 {
		if _, ok := m.memory.Grow(short >> pageBits); !ok {
			return false
		}
		all = m.all()
	}
	cards, guest := m.cards(all), all[m.prefix:]
	for card := 0; ; {
		skip := bytes.IndexByte(cards[card:], 1)
		if skip < 0 {
			break
		}
		card += skip
		start := max(0, card<<cardBits-reach)
		for ; card < len(cards) && cards[card] != 0; card++ {
			cards[card] = 0
		}
		s.copyTo(guest, span{uint32(start), min(uint32(card<<cardBits+reach), s.size)})
	}
	if m.at != s {
		for _, e := range m.at.changed {
			s.copyRoot(guest, e.span)
		}
		for _, e := range s.changed {
			copy(guest[e.start:], e.bytes)
		}
	}
	for i, g := range m.globals {
		g.Set(s.globals[i])
	}
	m.arrive(all, s)
	return true
}
