package govern

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tollgate-mcp/tollgate/host/audit"
	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/stored"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// The limits on a proposal.
const (
	maxText        = 64 << 10
	maxModules     = 8
	MaxModuleBytes = 16 << 20 // in all

	maxSignatures   = 16 << 10
	maxDescription  = 1000
	maxOwn, maxOpen = 100, 1000 // proposals that wait: of one proposer, and of all
	maxOpenBytes    = 256 << 20
	maxLoadTime     = time.Minute
)

// A Draft is what is proposed for a path.
type Draft struct {
	Path string `json:"path"`
	// Text is TOML with [[rules]].
	Text string `json:"text"`
	// Modules need not repeat those of the version that is superseded.
	Modules []config.Module `json:"modules,omitempty"`
}

// Propose stores the first version of a policy, as a proposal.
func (d Desk) Propose(ctx context.Context, who Actor, draft Draft) (Shown, error) {
	return d.submit(ctx, who, draft, false)
}

// Supersede proposes the next version of a policy. The one in force holds until this one is ratified and begins.
func (d Desk) Supersede(ctx context.Context, who Actor, draft Draft) (Shown, error) {
	return d.submit(ctx, who, draft, true)
}

// Retire proposes to end a policy, which loosens as much as any other change can.
func (d Desk) Retire(_ context.Context, who Actor, path string) (Shown, error) {
	v := &stored.Version{Retires: true}
	if _, err := d.begin(v, who, path, true); err != nil {
		return Shown{}, err
	}
	return d.store(v, who, nil)
}

func (d Desk) submit(ctx context.Context, who Actor, draft Draft, supersedes bool) (Shown, error) {
	if err := draft.CheckSize(); err != nil {
		return Shown{}, err
	}
	v := new(stored.Version)
	earlier, err := d.begin(v, who, draft.Path, supersedes)
	if err != nil {
		return Shown{}, err
	}
	text, err := tomlfile.Text(v.Name, []byte(draft.Text))
	if err != nil {
		return Shown{}, invalid("%v", err)
	}
	source := config.Source{Name: v.Name, Text: string(text)}
	named, offered := config.ModuleNames(source.Text), slices.Concat(draft.Modules, earlier)
	for _, name := range named {
		if i := slices.IndexFunc(offered, func(m config.Module) bool { return m.Name == name }); i >= 0 {
			source.Modules, v.Modules = append(source.Modules, offered[i]), append(v.Modules, stored.ModuleOf(offered[i]))
		}
	}
	if err := (Draft{Modules: source.Modules}).CheckSize(); err != nil {
		return Shown{}, err
	}
	p, err := d.vet(ctx, source)
	if err != nil {
		return Shown{}, err
	}
	if i := slices.IndexFunc(draft.Modules, func(m config.Module) bool { return !slices.Contains(named, m.Name) }); i >= 0 {
		return Shown{}, invalid("no rule uses the module %.100q: leave it out", draft.Modules[i].Name)
	}
	v.Text, v.Description, v.Severity, v.ActiveFrom, v.ExpiresAt = source.Text, call.Shorten(p.Description, maxDescription), p.Severity, p.ActiveFrom, p.ExpiresAt
	return d.store(v, who, source.Modules)
}

// CheckSize refuses a draft that is past the limits.
func (draft Draft) CheckSize() error {
	switch {
	case len(draft.Text) > maxText:
		return invalid("the policy has %d bytes: shorten it to %d KiB, or split it over several paths", len(draft.Text), maxText>>10)
	case len(draft.Modules) > maxModules:
		return invalid("the policy has %d modules: give it at most %d", len(draft.Modules), maxModules)
	}
	size := 0
	for i, m := range draft.Modules {
		switch size += len(m.Binary); {
		case size > MaxModuleBytes:
			return invalid("the policy's modules have more than %d MiB: build smaller ones", MaxModuleBytes>>20)
		case len(m.Signatures) > maxSignatures || !utf8.ValidString(m.Signatures) || strings.ContainsRune(m.Signatures, 0):
			return invalid("the signatures of %.100q are not a .sig file of at most %d KiB: sign it again", m.Name, maxSignatures>>10)
		case slices.ContainsFunc(draft.Modules[:i], func(other config.Module) bool { return other.Name == m.Name }):
			return invalid("two modules are named %.100q: send one", m.Name)
		}
	}
	return nil
}

// vet refuses what a gateway could not put in force.
func (d Desk) vet(ctx context.Context, source config.Source) (*config.Policy, error) {
	ctx, done := context.WithTimeoutCause(ctx, maxLoadTime, errors.New("it takes more than a minute to load: make it smaller"))
	defer done()
	p, err := d.Config.ReadPolicy(source)
	if err == nil && !p.ExpiresAt.IsZero() && !p.ExpiresAt.After(time.Now()) {
		return nil, invalid("%s has expired already: give it a later expires_at", source.Name)
	}
	if err == nil && len(slices.DeleteFunc(slices.Clone(p.Rules), func(r *config.Rule) bool { return r.Policy == nil || r.Policy.Standard })) > maxModules {
		return nil, invalid("more than %d rules use the policy's own modules, and each keeps a copy of a module's memory: merge some", maxModules)
	}
	if err == nil {
		err = d.load(ctx, d.Config.WithRules(p.Rules), func(*policy.Set) error { return nil })
	}
	if _, own := errors.AsType[*tomlfile.Error](err); own {
		err = invalid("%v", err)
	}
	return p, err
}

// begin names v, and returns the modules of the version that it supersedes.
func (d Desk) begin(v *stored.Version, who Actor, path string, supersedes bool) (earlier []config.Module, err error) {
	if v.Path, err = stored.ParsePath(path); err != nil {
		return nil, err
	}
	v.State, v.ProposedBy, v.ProposerSubject = stored.Proposed, who.Name, who.Subject
	err = d.read(func(t stored.Table, set stored.Set) error {
		if err := place(t, set, v, supersedes); err != nil || !supersedes || v.Retires {
			return err
		}
		source, err := t.Source(set.Newest(v.Path))
		earlier = source.Modules
		return err
	})
	return earlier, err
}

// place makes v the next version of its path, if there is room for one.
func place(t stored.Table, set stored.Set, v *stored.Version, supersedes bool) error {
	open, err := t.InState(stored.Proposed)
	if err != nil {
		return err
	}
	own, size := 0, 0
	for _, other := range append(open, v) {
		if other != v && other.Path == v.Path && other.State == stored.Proposed {
			return conflict("the path is taken by the proposal %s: have that ratified, rejected or withdrawn first", other.Name)
		}
		if other.ProposedBy == v.ProposedBy {
			own++
		}
		for _, m := range other.Modules {
			size += m.Size
		}
	}
	switch newest := set.Newest(v.Path); {
	case newest != nil && !supersedes:
		return conflict("the path is taken by %s: supersede that, or choose another path", newest.Name)
	case newest == nil && supersedes:
		return fmt.Errorf("%w has been ratified at %s: propose one", stored.ErrNotFound, v.Path)
	case own > maxOwn || len(open) >= maxOpen || size > maxOpenBytes:
		return conflict("too many proposals are waiting (the limits are %d for a proposer, %d in all, and %d MiB): have some decided, or withdraw them",
			maxOwn, maxOpen, maxOpenBytes>>20)
	case supersedes:
		v.Supersedes = newest.Name
	}
	latest, err := t.Latest(v.Path)
	v.Number = latest + 1
	v.Name = v.Ref().String()
	return err
}

// store places v again, since others may have come between while it was vetted.
func (d Desk) store(v *stored.Version, who Actor, modules []config.Module) (Shown, error) {
	err := d.change(func(t stored.Table, set stored.Set) (audit.Event, error) {
		err := place(t, set, v, v.Supersedes != "")
		if v.ProposedAt, v.Digest = t.Now, v.Sum(); err == nil {
			err = t.Put(v)
		}
		for _, m := range modules {
			if err == nil {
				err = t.PutModule(v, m)
			}
		}
		return event("policy_proposed", v, who, ""), err
	})
	if err != nil {
		return Shown{}, err
	}
	return d.Show(v.Name)
}
