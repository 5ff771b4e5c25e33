package main

import (
	"cmp"
	"path"
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/paths keeps the paths in a call inside some folders.
var paths pathGuard

type pathGuard struct {
	guard
	syntax     pathSyntax
	roots      []string // real paths
	base       string   // a real path, or "" for none
	exceptions []exception
	existing   tollgate.Verdict // on a write over a file; Pass if unset
	stayInside string           // the usual remedy
}

//go:wasmexport init_paths
func InitPaths() tollgate.Status {
	var s settings
	p := &paths
	p.guard = readGuard(&s, "/path")
	p.existing = s.verdict("existing", tollgate.Pass, tollgate.Review, tollgate.Deny)
	for _, root := range s.list("roots") {
		p.roots = append(p.roots, realSetting(&s, "roots", root))
	}
	s.require("roots", p.roots, `list the folders that calls may use, such as roots = ["/srv/project"]`)
	if base := s.text("base"); base != "" {
		p.base = realSetting(&s, "base", base)
	}
	tollgate.SetVerdicts(p.match, p.otherwise, min(p.existing, p.match))
	if s.problem == "" {
		p.syntax = pathSyntax{windows: hasDrive(p.roots[0])}
		p.stayInside = "use a path inside " + clip(strings.Join(p.roots, " or "))
		for _, glob := range p.except {
			p.addException(&s, glob)
		}
	}
	return s.status()
}

//go:wasmexport decide_paths
func DecidePaths() tollgate.Verdict { return paths.decide(paths.check) }

func realSetting(s *settings, key, name string) string {
	at := locate(name)
	if at.real == "" {
		s.refuse(key, "holds "+quote(name)+", which cannot be resolved: "+at.problem())
	}
	return at.real
}

func (p *pathGuard) check(value string) *objection {
	if len(value) > maxPath {
		return &objection{tollgate.Deny, "is too long for a path: " + p.stayInside}
	}
	typed, doubt := p.syntax.absolute(value, p.base)
	if doubt != "" {
		return p.doubtful(value, doubt)
	}
	at := locate(typed)
	if o := at.guardGateway(); o != nil {
		return o
	}
	if at.real == "" {
		return p.doubtful(value, "cannot be resolved: "+at.problem())
	}
	outside, overwrite := p.checkPlace(typed, at), p.checkOverwrite(at)
	if outside == nil || overwrite != nil && overwrite.verdict < outside.verdict {
		return overwrite
	}
	return outside
}

// doubtful objects to a value with no single meaning. It is denied outright if a lenient server would take it
// for one of the gateway's files, so that odd spelling does not turn that denial into a review.
func (p *pathGuard) doubtful(value, doubt string) *objection {
	if guess := p.syntax.guess(value, p.base); guess != "" && p.otherwise != tollgate.Deny {
		if o := cmp.Or(locate(clean(guess)).guardGateway(), locate(climb(guess)).guardGateway()); o != nil {
			return o
		}
	}
	return p.outside(doubt)
}

func (p *pathGuard) checkPlace(typed string, at place) *objection {
	if !p.inRoots(at.real) {
		return p.outside("leads outside the allowed folders: " + p.stayInside)
	}
	names := []string{at.real}
	if typed != at.real && clean(typed) != at.real {
		typed = clean(typed)
		// Moving, replacing or deleting a link acts on the link, wherever it points.
		if folder, name := path.Split(typed); !readOnly() && !p.inRoots(below(locate(folder).real, name)) {
			return p.outside("is a link that lies outside the allowed folders: " + p.stayInside)
		}
		if len(p.exceptions) > 0 {
			names = append(spellings(typed), at.real)
		}
	}
	return p.checkExceptions(names, at)
}

func (p *pathGuard) checkOverwrite(at place) *objection {
	switch {
	case p.existing == tollgate.Pass || !at.is("/exists") || readOnly():
		return nil
	case at.is("/directory"):
		return &objection{tollgate.Deny, "is an existing folder: name a file"}
	case p.existing == tollgate.Review:
		return &objection{tollgate.Review, "already exists: a person must approve changing it, or choose a new name"}
	}
	return &objection{tollgate.Deny, "already exists and may not be changed: choose a new name"}
}

func (p *pathGuard) inRoots(name string) bool {
	return slices.ContainsFunc(p.roots, func(root string) bool {
		_, ok := within(root, name)
		return ok
	})
}

// readOnly reports whether the tool says that it changes nothing.
func readOnly() bool {
	return tollgate.Input("/definition/annotations/readOnlyHint").Kind() == tollgate.True
}
