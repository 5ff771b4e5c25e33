package main

import (
	"path"
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// A place is what the host knows of a path.
type place struct {
	real string // "" if it cannot be resolved
	fact tollgate.Value
}

func locate(name string) place {
	fact := tollgate.Ask("path", name)
	real, _ := fact.Get("/real").Text()
	return place{real, fact}
}

func (at place) is(flag string) bool { return at.fact.Get(flag).Kind() == tollgate.True }

func (at place) problem() string {
	problem, _ := at.fact.Get("/error").Text()
	return clip(problem)
}

// guardGateway denies the gateway's own files, and changes to the folders that hold them, whatever the settings.
func (at place) guardGateway() *objection {
	switch {
	case at.is("/protected"):
		return &objection{tollgate.Deny, "belongs to the gateway, and no tool may use it: leave it alone"}
	case at.is("/above_protected") && !readOnly():
		return &objection{tollgate.Deny, "holds the gateway's own files, so only read-only tools may name it: name a path below it"}
	}
	return nil
}

// spellings returns the names that a clean path goes by while its links are followed from left to right,
// from the one typed to the real one. A link may hide a name at any of these steps.
func spellings(typed string) []string {
	names := []string{typed}
	for end := 1; end <= len(typed); end++ {
		if end < len(typed) && typed[end] != '/' {
			continue
		}
		folder := typed[:end]
		if end == len("C:") && folder[1] == ':' {
			continue // without its slash, a drive means its working folder
		}
		at := locate(folder)
		if at.real == "" {
			continue
		}
		names = append(names, below(at.real, strings.TrimPrefix(typed[end:], "/")))
		if !at.is("/exists") {
			break
		}
	}
	return slices.Compact(names)
}

// climb takes each .. as the system does: from where the links before it lead.
func climb(name string) string {
	for {
		before, after, found := strings.Cut(name+"/", "/../")
		if !found {
			return name
		}
		folder := locate(before + "/").real
		if folder == "" {
			return name
		}
		name = below(clean(folder+"/.."), strings.TrimSuffix(after, "/"))
	}
}

// within returns the part of name that lies below folder, which is "" for the folder itself.
func within(folder, name string) (rest string, ok bool) {
	rest, ok = strings.CutPrefix(name, folder)
	if !ok || rest == "" || strings.HasSuffix(folder, "/") {
		return rest, ok
	}
	return rest[1:], rest[0] == '/'
}

// below is the inverse of within. It leaves .. for the host, who knows whether a link comes before it.
func below(folder, rest string) string {
	if rest == "" || folder == "" {
		return folder
	}
	return strings.TrimSuffix(folder, "/") + "/" + rest
}

// clean is path.Clean for an absolute path that may start with a drive.
func clean(name string) string {
	if hasDrive(name) {
		return name[:2] + path.Clean(name[2:])
	}
	return path.Clean(name)
}
