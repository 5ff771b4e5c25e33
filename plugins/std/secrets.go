package main

import (
	"cmp"
	"slices"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/secrets keeps credentials out of calls, and masks them in results.
var secrets struct {
	scanner
	kinds    uint
	anyLabel bool         // a label counts, whatever its value
	found    []secretSpan // in the last text, once unescaped
	tried    [64]int32    // by shape, how far it has read. That keeps time linear
}

// The stops of secretSieve are the anchors of secretShapes.
var (
	secretShapes = listShapes()
	secretSieve  sieve
)

func init() {
	var anchors []anchor
	for _, shape := range secretShapes {
		anchors = append(anchors, shape.anchor)
	}
	secretSieve.findAnchors(anchors)
}

// The kinds, in the order of secretKinds.
const (
	privateKeyKind = 1 << iota
	tokenKind
	jwtKind
	urlKind
	labelKind
	encodedKind
)

var secretKinds = []string{"private_key", "token", "jwt", "url", "label", "encoded"}

type secretSpan struct{ start, end int32 }

//go:wasmexport init_secrets
func InitSecrets() tollgate.Status {
	var s settings
	secrets.scanner = scanner{
		find: findSecrets, suspects: suspectSecrets, mask: maskSecrets, skipsHandles: true, remedy: "leave it out, or refer to it by name",
	}
	secrets.kinds = secrets.readSettings(&s, secretKinds, len(secretKinds)-1, "mask")
	return s.status()
}

//go:wasmexport decide_secrets
func DecideSecrets() tollgate.Verdict { return secrets.decide() }

//go:wasmexport screen_secrets
func ScreenSecrets() tollgate.Verdict { return secrets.screen() }

// suspectSecrets takes any label, since in JSON it is not plain where the value of one starts and ends.
func suspectSecrets(json string) bool {
	secrets.anyLabel = true
	what := findSecrets("", json)
	secrets.anyLabel = false
	return what != ""
}

func findSecrets(member, text string) (what string) {
	if len(text) < shortestSecret || member == "" && len(text) < len("://:ab@") {
		return ""
	}
	secrets.found = secrets.found[:0]
	if secrets.kinds&labelKind != 0 && member != "" {
		if label := labelOf(member); label != noLabel {
			if start := schemeEnd(text, 0); label.fits(text[start:], start > 0) {
				secrets.found = append(secrets.found, secretSpan{int32(start), int32(len(text))})
				return labelledSecret
			}
		}
	}
	stop, end := secretSieve.sift(text, 0)
	if stop >= 0 {
		clear(secrets.tried[:])
	}
	for stop >= 0 {
		shape := &secretShapes[stop]
		at := end - len(shape.text) - 1
		// Only this shape skips what it has read, since another secret can start in there and end later.
		if secrets.kinds&shape.kind != 0 && end >= int(secrets.tried[stop]) {
			start, end := shape.match(text, at, end)
			if secrets.tried[stop] = int32(end); start >= 0 {
				if secrets.anyLabel {
					return shape.name
				}
				what, secrets.found = cmp.Or(what, shape.name), append(secrets.found, secretSpan{int32(start), int32(end)})
			}
		}
		stop, end = secretSieve.sift(text, at+1)
	}
	if secrets.kinds&encodedKind != 0 && len(text) >= shortestHex && findEncoded(text) {
		what = cmp.Or(what, "a long run of hex or base64")
	}
	return what
}

func maskSecrets(text string, isURI bool) string {
	mask := "[redacted]"
	if isURI {
		mask = "%5Bredacted%5D"
	}
	slices.SortFunc(secrets.found, func(a, b secretSpan) int { return int(a.start - b.start) })
	var masked strings.Builder
	masked.Grow(len(text) + len(secrets.found)*len(mask))
	raw, done := newEscapeMap(text), 0
	for i, span := range secrets.found {
		if int(span.start) > done || i == 0 {
			from := raw.index(done)
			masked.WriteString(text[from:raw.index(int(span.start))])
			masked.WriteString(mask)
		}
		done = max(done, int(span.end))
	}
	masked.WriteString(text[raw.index(done):])
	return masked.String()
}
