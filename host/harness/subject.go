package harness

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
	"github.com/tollgate-mcp/tollgate/host/loader"
	"github.com/tollgate-mcp/tollgate/host/policy"
	"github.com/tollgate-mcp/tollgate/host/protect"
	"github.com/tollgate-mcp/tollgate/host/wasm"
)

// A subject is what is tested: a config, or one plugin as the only rule of a config that is made up for it.
type subject struct {
	cfg  *config.Config
	rule *config.Rule // nil for a real config

	modules  loader.Modules
	own      *protect.Set
	realPath wasm.Fact
	variants []*variant // the most recently made is last

	disk  *disk     // of the input that is being judged
	asked *[]asking // set while plugins run their init
}

func pluginSubject(rule *config.Rule, dir string) subject {
	return subject{cfg: &config.Config{Default: call.Allow, Dir: dir, Rules: []*config.Rule{rule}}, rule: rule}
}

// A variant is the subject's rules as set up for some inputs.
type variant struct {
	variantKey
	set *policy.Set
	// asked is what init learned. The variant holds for every disk that gives the same answers.
	asked []asking
	disk  *disk
	plans map[call.Digest]*policy.Plan
}

type variantKey struct {
	settings        string
	project, screen bool
}

type asking struct{ path, answer []byte }

// maxVariants bounds the memory of a file in which every case has its own settings.
const maxVariants = 32

// load compiles the subject's modules, which the engine's Close releases.
func (s *subject) load(ctx context.Context, engine *wasm.Engine) (err error) {
	if s.own = protect.New(); s.rule == nil {
		s.own = loader.OwnFiles(s.cfg)
	}
	s.realPath = s.own.PathFact(s.cfg.Dir)
	s.modules, err = loader.Load(ctx, engine, s.cfg)
	return err
}

func (s *subject) pathFact(path []byte) (answer []byte, err error) {
	if s.disk != nil {
		answer = s.disk.answer(s.cfg.Dir, string(path))
	} else if answer, err = s.realPath(path); err != nil {
		return nil, err
	}
	if s.asked != nil {
		*s.asked = append(*s.asked, asking{bytes.Clone(path), answer})
	}
	return answer, nil
}

// plan returns what judges an input, and puts the input's facts in force.
func (s *subject) plan(ctx context.Context, in *input) (*policy.Plan, error) {
	s.disk = in.disk
	v, err := s.variant(ctx, in)
	if err != nil {
		return nil, err
	}
	if v.plans[in.Target.Digest] == nil {
		v.plans[in.Target.Digest] = v.set.Plan(in.Target)
	}
	return v.plans[in.Target.Digest], nil
}

func (s *subject) variant(ctx context.Context, in *input) (_ *variant, err error) {
	var key variantKey
	if s.rule != nil {
		key = variantKey{string(cmp.Or(in.settings, s.rule.Policy).Settings), in.project, in.Result.Exists()}
	}
	changed := func(a asking) bool {
		answer, _ := s.pathFact(a.path) // none differs from every answer
		return !bytes.Equal(answer, a.answer)
	}
	for _, v := range s.variants {
		if v.variantKey == key && (v.disk == in.disk || !slices.ContainsFunc(v.asked, changed)) {
			return v, nil
		}
	}
	cfg := *s.cfg
	if s.rule != nil {
		rule, err := s.ruleFor(in)
		if err != nil {
			return nil, err
		}
		cfg.Rules = []*config.Rule{rule}
	}
	v := &variant{variantKey: key, disk: in.disk, plans: map[call.Digest]*policy.Plan{}}
	s.asked = &v.asked
	defer func() { s.asked = nil }()
	if v.set, err = s.modules.Rules(ctx, &cfg, s.own, map[string]wasm.Fact{"path": s.pathFact}); err != nil {
		return nil, err
	}
	s.variants = append(s.variants[max(0, len(s.variants)-maxVariants):], v)
	return v, nil
}

// ruleFor gives the one plugin the jobs that an input asks of it. The loader refuses any that it cannot do.
func (s *subject) ruleFor(in *input) (*config.Rule, error) {
	rule := *s.rule
	rule.Policy = cmp.Or(in.settings, rule.Policy)
	screens, stated := in.Result.Exists(), rule.OnCall || rule.OnResult
	switch {
	case !stated:
		rule.OnCall, rule.OnResult = !screens, screens
	case screens && !rule.OnResult:
		return nil, rule.At.Errorf(`a case has a result, which this policy would never see: add "result" to the file's "on"`)
	}
	if rule.Projection == nil && !screens {
		projectsOnly := !stated && !s.exports(wasm.Decide) && s.exports(wasm.Project)
		if in.project || projectsOnly {
			rule.Projection = rule.Policy
		}
		if projectsOnly {
			rule.Policy, rule.Decision = nil, call.Pass
		}
	}
	return &rule, nil
}

func (s *subject) exports(role wasm.Role) bool {
	return slices.Contains(s.modules.Of(s.rule.Policy).Entries()[role], s.rule.Policy.Entry)
}
