package config

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// list refuses an empty list, which one reader takes for "none" and another for "all".
func (l *loader) list(key string, t texts) []text {
	if t.IsSet() && len(t.Value) == 0 {
		l.errs.Addf(t.At, "%q is an empty list, which could mean none or all: name at least one, or remove the key", key)
	}
	for _, item := range t.Value {
		if item.Value == "" || item.Value != strings.TrimSpace(item.Value) {
			l.errs.Addf(item.At, "%q in %q is empty or has space around it: write the name alone", item.Value, key)
		}
	}
	return t.Value
}

func values(items []text) (all []string) {
	for _, item := range items {
		all = append(all, item.Value)
	}
	return all
}

func (l *loader) verdict(word text) call.Verdict {
	if !l.errs.OneOf("verdict", word, "deny", "review", "allow") {
		return call.Deny
	}
	verdict, _ := call.ParseVerdict(word.Value)
	return verdict
}

// lookUp finds a name that the file defines, or reports the likely spelling.
func lookUp[T any](l *loader, what string, name text, defined map[string]T) (T, bool) {
	value, ok := defined[name.Value]
	if !ok && !l.errs.Full() {
		l.errs.OneOf(what, name, slices.Sorted(maps.Keys(defined))...)
	}
	return value, ok
}

// set returns the distinct items in order, for lists whose order means nothing.
func set(items []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(items)))
}

// digest hashes lists of strings so that no two different inputs share an encoding.
func digest(lists ...[]string) call.Digest {
	var parts [][]byte
	for _, list := range lists {
		parts = append(parts, []byte(strconv.Itoa(len(list))))
		for _, item := range list {
			parts = append(parts, []byte(item))
		}
	}
	return call.DigestOf(parts...)
}

func (l *loader) positive(key string, n tomlfile.Field[int], otherwise int) int {
	if !n.Usable() {
		return otherwise
	}
	if n.Value < 1 {
		l.errs.Addf(n.At, "%q would let nothing through: give 1 or more", key)
	}
	return n.Value
}

func (l *loader) lengthOfTime(t tomlfile.Field[time.Duration], unset time.Duration) time.Duration {
	if t.Usable() && t.Value < time.Millisecond {
		l.errs.Addf(t.At, `this leaves no time at all: give a length such as "5m"`)
	}
	return cmp.Or(t.Value, unset)
}

// checkName refuses a name that would be invisible or misleading in a log or on a terminal.
func (l *loader) checkName(what, name string, at Position) {
	hidden := func(r rune) bool { return !unicode.IsGraphic(r) && !unicode.Is(unicode.Join_Control, r) }
	if strings.TrimSpace(name) == "" || strings.ContainsFunc(name, hidden) {
		l.errs.Addf(at, "the %s name %q is blank or has hidden characters: use visible text on one line", what, name)
	}
}

// hexSum checks an optional SHA-256. Its error does not quote the text, which may be the token itself.
func (l *loader) hexSum(key string, t text) string {
	if !t.Usable() {
		return ""
	}
	sum, err := hex.DecodeString(t.Value)
	if err != nil || len(sum) != sha256.Size {
		l.errs.Addf(t.At, "%q is not a SHA-256: give the 64 hex digits that sha256sum prints", key)
		return ""
	}
	return hex.EncodeToString(sum)
}

func (l *loader) pointer(t text) jsontext.Pointer {
	pointer := jsontext.Pointer(t.Value)
	if pointer == "" || !pointer.IsValid() {
		l.errs.Addf(t.At, `%q is not a JSON Pointer to an argument: write one such as "/path"`, t.Value)
	}
	return pointer
}

var sizeText = regexp.MustCompile(`^(\d{1,7}) ?([KMG])iB$`)

// parseSize returns 0 for what is no size.
func parseSize(text string) (size uint64) {
	if m := sizeText.FindStringSubmatch(text); m != nil {
		n, _ := strconv.ParseUint(m[1], 10, 64)
		size = n << (10 * (1 + strings.Index("KMG", m[2])))
	}
	return size
}
