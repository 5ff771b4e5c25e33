package meter

import (
	"context"
	"errors"
	"strconv"

	"github.com/tetratelabs/wazero/api"
)

// A Machine is one instance of a rewritten module. It is for one goroutine at a time.
// The host must reach the guest's memory through it alone, since api.Memory includes the prefix.
type Machine struct {
	memory     api.Memory
	prefix     uint32
	profile    span
	fuel, room api.MutableGlobal
	fullRoom   uint64
	globals    []api.MutableGlobal // the guest's
	at         *Snapshot           // what memory equals, outside the marked cards
}

// A span is the addresses from start up to end.
type span struct{ start, end uint32 }

// Attach returns the machine for an instance of Rewrite's output. Its fuel starts at 0.
func Attach(module api.Module) (*Machine, error) {
	fuel, hasFuel := module.ExportedGlobal(fuelExport).(api.MutableGlobal)
	room, hasRoom := module.ExportedGlobal(roomExport).(api.MutableGlobal)
	prefix, probe := module.ExportedGlobal(prefixExport), module.ExportedFunction(probeExport)
	if !hasFuel || !hasRoom || prefix == nil || probe == nil {
		return nil, errors.New("the module is not metered: instantiate the output of Rewrite")
	}
	m := &Machine{memory: module.Memory(), prefix: uint32(prefix.Get()), fuel: fuel, room: room, fullRoom: compilerRoom}
	// wazero does not say which engine runs a module, but only the interpreter fails at this depth.
	if _, err := probe.Call(context.Background(), interpreterFrames); err != nil {
		m.fullRoom = interpreterRoom
	}
	room.Set(m.fullRoom)
	if g := module.ExportedGlobal(profileExport); g != nil {
		m.profile = span{uint32(g.Get() >> 32), uint32(g.Get())}
	}
	for {
		g, ok := module.ExportedGlobal(globalExport + strconv.Itoa(len(m.globals))).(api.MutableGlobal)
		if !ok {
			return m, nil
		}
		m.globals = append(m.globals, g)
	}
}

// Fuel returns the fuel that is left, which is negative when the guest has overdrawn it.
func (m *Machine) Fuel() int64 { return int64(m.fuel.Get()) }

// SetFuel sets the fuel. A host function may call it during a run. Restore leaves the fuel alone.
func (m *Machine) SetFuel(fuel int64) { m.fuel.Set(uint64(fuel)) }

// Size returns the bytes of memory that the guest has.
func (m *Machine) Size() uint64 { return uint64(m.memory.Size() - m.prefix) }

// Read returns a view of n bytes of guest memory, or false if they are out of range.
// The view must not be written to, and lasts until the guest next runs or Restore is called.
func (m *Machine) Read(addr, n uint32) ([]byte, bool) {
	if addr > maxMemory {
		return nil, false
	}
	return m.memory.Read(m.prefix+addr, n)
}

// Writable is like Read, but the view may be written to: Restore will undo that.
func (m *Machine) Writable(addr, n uint32) ([]byte, bool) {
	view, ok := m.Read(addr, n)
	if ok && n > 0 {
		for card := addr >> cardBits; card <= (addr+n-1)>>cardBits; card++ {
			m.memory.WriteByte(card, 1)
		}
	}
	return view, ok
}

// TooDeep reports whether the run trapped because its call stack grew too deep.
func (m *Machine) TooDeep() bool { return int64(m.room.Get()) < 0 }

// MemoryRefused reports whether a memory.grow has failed since the last Restore, Snapshot or Adopt.
func (m *Machine) MemoryRefused() bool { return m.all()[m.prefix-refusedFlag] != 0 }

// all returns the whole memory, prefix included.
func (m *Machine) all() []byte {
	all, _ := m.memory.Read(0, m.memory.Size())
	return all
}
