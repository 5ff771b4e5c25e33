package wasm

import "github.com/tollgate-mcp/tollgate/host/wasm/meter"

// Profile sums up, by function, all that has run of these bytes, if [Engine.Profile] is set. No run may be in flight.
func (m *Module) Profile() []meter.FunctionProfile {
	p := m.program
	p.mu.Lock()
	defer p.mu.Unlock()
	sum := p.retired
	for _, r := range p.idle {
		sum = r.machine.Profile().Plus(sum)
	}
	return sum.Functions()
}

func (r *run) retireProfile() {
	if p := r.program; p.key.profile && r.machine != nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.retired = r.machine.Profile().Plus(p.retired)
	}
}
