package jsontree

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"pgregory.net/rapid"
)

// agreeWithJSONText holds both ways of parsing to a library's judgement of the same text, and each node to its tokens.
func agreeWithJSONText(t rapid.TB, text []byte) {
	anyBytes := jsontext.AllowInvalidUTF8(true) // and so lone surrogates
	for levels := range 3 {
		if _, err := Outline(text, levels); (err == nil) != jsontext.Value(text).IsValid(anyBytes, jsontext.AllowDuplicateNames(true)) {
			t.Fatalf("Outline(%q, %d): %v, but jsontext disagrees", text, levels, err)
		}
	}
	v, err := Parse(text)
	if err != ErrTooDeep && (err == nil) != (utf8.Valid(text) && jsontext.Value(text).IsValid(anyBytes)) { //nolint:errorlint // it is never wrapped
		t.Fatalf("Parse(%q): %v, but jsontext disagrees", text, err)
	} else if err != nil {
		return
	}
	decoder := jsontext.NewDecoder(bytes.NewReader(text), anyBytes)
	for at := range v.Span() {
		for decoder.PeekKind() == ']' || decoder.PeekKind() == '}' {
			_, _ = decoder.ReadToken()
		}
		token, _ := decoder.ReadToken()
		got := Value{v.doc, uint32(at)}
		if kinds[token.Kind()] != got.Kind() || got.Kind() < Array &&
			(int64(got.node().end) != decoder.InputOffset() || loneSurrogate.Replace(string(got.Text())) != token.String()) {
			t.Fatalf("in %q, node %d is %q and not %q", text, at, got.Raw(), token)
		}
	}
}

// Every short text of these pieces is tried, so no turn of the grammar depends on luck.
func TestEveryShortTextAgrees(t *testing.T) {
	var try func(text string, more int, pieces ...string)
	try = func(text string, more int, pieces ...string) {
		if agreeWithJSONText(t, []byte(text)); more > 0 {
			for _, piece := range pieces {
				try(text+piece, more-1, pieces...)
			}
		}
	}
	try("", 5, "[", "]", "{", "}", ",", `"a":`, `""`, " ")
	try(`[{"a":`, 4, "[", "]", "{", "}", ",", `"a":`, `"b":0`, "0")
	try("", 5, "-", "+", "0", "1", ".", "e", "E")
}

// Strings are read many bytes at a time, so each byte is tried in each state, at each place of a stride.
func TestEveryByteAgreesEverywhere(t *testing.T) {
	for c := range 256 {
		for _, form := range []string{`%s`, `[1%s]`, `[%s1]`, `1%s5`, `nul%s`, `{"a"%s1}`} {
			agreeWithJSONText(t, fmt.Appendf(nil, form, []byte{byte(c)}))
		}
		for _, form := range []string{`%s`, `\%s`, `\u%s000`, `\u0%s00`, `\u00%s0`, `\u000%s`} {
			for pad := range 18 {
				inside := strings.Repeat("a", pad) + fmt.Sprintf(form, []byte{byte(c)})
				agreeWithJSONText(t, []byte(`"`+inside+`"`))
				agreeWithJSONText(t, []byte(`["\n`+inside+`and more than a stride",0]`))
				agreeWithJSONText(t, []byte(`["`+inside+`","and more than a stride"]`))
			}
		}
	}
}

func TestDamagedTextAgrees(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := []byte(spell(t, anyValue(3).Draw(t, "value")))
		agreeWithJSONText(t, text)
		at := rapid.IntRange(0, len(text)-1).Draw(t, "at")
		agreeWithJSONText(t, text[:at])
		text[at] = rapid.SampledFrom([]byte("\"\\{}[],:0e.u \n")).Draw(t, "byte")
		agreeWithJSONText(t, text)
	})
}

func TestADuplicateIsFoundInAnObjectOfAnySize(t *testing.T) {
	members := ""
	for n := range 70 {
		members += fmt.Sprintf(`"k%d":{"k0":0,"k1":1},`, n)
		agreeWithJSONText(t, []byte("{"+members+`"last":0}`))
		agreeWithJSONText(t, fmt.Appendf(nil, `{%s"\u006b%d":0}`, members, n/2))
	}
}

// encode is the encoding that Digest's comment gives, written plainly.
func encode(v Value) []byte {
	out, children := []byte{byte(v.Kind())}, slices.Collect(v.Children())
	if v.Kind() == Number || v.Kind() == String {
		return append(binary.AppendUvarint(out, uint64(len(v.Text()))), v.Text()...)
	} else if v.Kind() < Array {
		return out
	}
	slices.SortStableFunc(children, func(a, b Value) int { return bytes.Compare(a.Key().Text(), b.Key().Text()) })
	for _, child := range children {
		if v.Kind() == Object {
			out = append(out, encode(child.Key())...)
		}
		out = append(out, encode(child)...)
	}
	return append(out, 0)
}

func TestDigestHashesItsEncoding(t *testing.T) {
	check := func(t rapid.TB, text string) {
		if v := MustParse(text); v.Digest() != sha256.Sum256(encode(v)) {
			t.Fatalf("the digest of %.200s is wrong", text)
		}
	}
	for _, text := range shapes() {
		check(t, text)
	}
	rapid.Check(t, func(t *rapid.T) {
		alike := rapid.StringMatching(`(abcd)?[\x00aé]{0,4}`)
		check(t, spell(t, rapid.MapOf(alike, anyValue(2)).Draw(t, "object")))
	})
}
