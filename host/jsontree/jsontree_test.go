package jsontree

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf16"

	"pgregory.net/rapid"
)

func TestParseRefuses(t *testing.T) {
	for text, want := range map[string]string{
		``:                               "empty",
		`{"a":1,"a":2}`:                  `"a" appears twice`,
		`[{"a":1,"\u0061":2}]`:           `"a" appears twice`,
		`{"\ud800":1,"\ud801":2}`:        "appears twice",
		`{a:1}`:                          `'a' where a key in double quotes belongs, at byte 1`,
		"[\"a\nb\"]":                     `'\n' in a string, at byte 3`,
		`{"a":1} {}`:                     "more text follows",
		`{"a":1,}`:                       "at byte 7",
		`{"a":`:                          "unexpected EOF",
		`[1}`:                            "at byte 2",
		"\"\xff\"":                       "not UTF-8",
		"\"\xed\xa0\x80\"":               "not UTF-8",
		strings.Repeat("[", 513):         "512 levels",
		strings.Repeat(" ", 1<<26) + "1": "64 MiB",
	} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%.30q) = %v, want %q", text, err, want)
		}
	}
	if _, err := Parse([]byte(strings.Repeat("[", 512) + strings.Repeat("]", 512))); err != nil {
		t.Errorf("512 levels: %v", err)
	}
}

func TestLoneSurrogatesSurvive(t *testing.T) {
	const text = `"a\ud800b\udc00\ud800😀"`
	v := MustParse(text)
	if got := string(v.Text()); got != "a\xed\xa0\x80b\xed\xb0\x80\xed\xa0\x80😀" {
		t.Errorf("Text = %q", got)
	}
	if got := string(AppendQuote(nil, v.Text())); got != text {
		t.Errorf("AppendQuote = %s", got)
	}
}

func TestLookupRefusesAnotherCase(t *testing.T) {
	for _, c := range []struct {
		object, name, want string
		refused            bool
	}{
		{object: `{"path":1,"http_proxy":2,"HTTP_PROXY":3}`, name: "path", want: "1"},
		{object: `{"p\u0061th":1}`, name: "path", want: "1"},
		{object: `{"paths":1,"@":2}`, name: "`"},
		{object: `{"Path":1}`, name: "path", refused: true},
		{object: `{"path":1,"PATH":2}`, name: "path", refused: true},
		{object: `{"\u212aey":1}`, name: "key", refused: true},
		{object: `{"ſource":1}`, name: "source", refused: true},
		{object: `{"fıle":1}`, name: "file", refused: true},
	} {
		found, _, err := MustParse(c.object).Lookup([]byte(c.name))
		if _, refused := errors.AsType[*CaseError](err); refused != c.refused || string(found.Raw()) != c.want {
			t.Errorf("%s in %s = %s, %v", c.name, c.object, found.Raw(), err)
		}
	}
}

func TestFoldJoinsEveryCase(t *testing.T) {
	for r := range unicode.MaxRune {
		for _, other := range []rune{unicode.SimpleFold(r), unicode.ToUpper(r), unicode.ToLower(r)} {
			if other != r && foldRune(other) != foldRune(r) {
				t.Fatalf("%U and %U fold apart", r, other)
			}
		}
	}
}

func TestOutlineLeavesTheInsideAlone(t *testing.T) {
	v, err := Outline([]byte(`{"result":{"x":[{"a":1,"a":"`+"\xff"+`"}]},"id":7}`), 2)
	if err != nil {
		t.Fatal(err)
	}
	if x := v.Get("result", "x"); x.Kind() != Array || x.First().Exists() || len(x.Raw()) != 17 || string(v.Get("id").Raw()) != "7" {
		t.Errorf("x = %s, id = %s", x.Raw(), v.Get("id").Raw())
	}
}

func TestAppendEdited(t *testing.T) {
	v := MustParse(` {"a": [1, 2], "b": 1.0}`)
	got := v.AppendEdited(nil, Edit{v.Get("a"), []byte(`0`)}, Edit{v.Get("a").First(), []byte(`9`)}, Edit{v.Get("b"), []byte(`"x"`)})
	if string(got) != `{"a": 0, "b": "x"}` {
		t.Errorf("got %s", got)
	}
}

func TestDigestTellsCallsApart(t *testing.T) {
	seen := map[[32]byte]string{}
	for _, text := range []string{
		`1`, `1.0`, `1e0`, `"1"`, `[1]`, `[[1]]`, `[[],1]`, `[]`, `{}`, `null`, `""`, `false`, `true`, `["a","b"]`, `["b","a"]`,
		`["ab"]`, `{"a":"b"}`, `{"A":"b"}`, `{"a":{},"b":1}`, `{"a":{"b":1}}`, `"\ud800"`, `"\ud801"`, `"\ufffd"`,
		`9007199254740993`, `9007199254740992`, `"é"`, `"e\u0301"`,
	} {
		sum := MustParse(text).Digest()
		if other, dup := seen[sum]; dup {
			t.Errorf("%s and %s have one digest", text, other)
		}
		seen[sum] = text
	}
}

// Stored requests hold digests, so the encoding may never change.
func TestDigestIsStable(t *testing.T) {
	sum := MustParse(`{"b":[1,null],"a":"x"}`).Digest()
	if got := hex.EncodeToString(sum[:]); got != "c530fc81d6f7acda3509be2ee4a9f9a55fcff599074e389c1be665caceb0ef9a" {
		t.Errorf("digest = %s", got)
	}
}

func TestSpellingChangesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := anyValue(3).Draw(t, "value")
		a, b := MustParse(spell(t, value)), MustParse(spell(t, value))
		if !reflect.DeepEqual(toGo(a), value) || a.Digest() != b.Digest() {
			t.Fatalf("%s and %s differ from %v or each other", a.Raw(), b.Raw(), value)
		}
	})
}

func anyValue(depth int) *rapid.Generator[any] {
	choices := []*rapid.Generator[any]{
		rapid.Just[any](nil), rapid.Bool().AsAny(), rapid.String().AsAny(),
		rapid.Just(strings.Repeat("long\n", 1000)).AsAny(),
		rapid.Map(rapid.Int64(), func(n int64) any { return json.Number(fmt.Sprint(n)) }),
	}
	if depth > 0 {
		choices = append(choices, rapid.SliceOfN(anyValue(depth-1), 0, 4).AsAny(), rapid.MapOfN(rapid.String(), anyValue(depth-1), 0, 4).AsAny())
	}
	return rapid.OneOf(choices...)
}

func spell(t *rapid.T, value any) string {
	var parts []string
	space := rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			parts = append(parts, spell(t, item))
		}
		return "[" + strings.Join(parts, ","+space) + "]"
	case map[string]any:
		for _, name := range rapid.Permutation(slices.Sorted(maps.Keys(value))).Draw(t, "order") {
			parts = append(parts, spell(t, name)+":"+space+spell(t, value[name]))
		}
		return "{" + space + strings.Join(parts, ",") + "}"
	case string:
		if rapid.Bool().Draw(t, "escape") {
			for _, unit := range utf16.Encode([]rune(value)) {
				parts = append(parts, fmt.Sprintf(`\u%04X`, unit))
			}
			return `"` + strings.Join(parts, "") + `"`
		}
	}
	text, _ := json.Marshal(value)
	return string(text) + space
}

func toGo(v Value) any {
	switch v.Kind() {
	case Array:
		list := []any{}
		for item := range v.Children() {
			list = append(list, toGo(item))
		}
		return list
	case Object:
		object := map[string]any{}
		for member := range v.Children() {
			object[toGo(member.Key()).(string)] = toGo(member)
		}
		return object
	case String:
		return loneSurrogate.Replace(v.AsString())
	case Number:
		return json.Number(v.Raw())
	case Null:
		return nil
	}
	return v.Kind() == True
}

var loneSurrogate = func() *strings.Replacer {
	var pairs []string
	for low := range 0x800 {
		pairs = append(pairs, string([]byte{0xED, 0xA0 | byte(low>>6), 0x80 | byte(low&0x3F)}), "\ufffd")
	}
	return strings.NewReplacer(pairs...)
}()

// FuzzParse holds the tree to encoding/json's reading of the same text.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"a":[1,2.5e3,{"b":null}],"c\n":"\ud83d\ude00\ud800","d":{},"e":[[],true]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		agreeWithJSONText(t, text)
		v, err := Parse(text)
		if err != nil {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(toGo(v), want) {
			t.Fatalf("got %#v, want %#v (%v)", toGo(v), want, err)
		}
		outline, _ := Outline(text, 1)
		whole := v.First()
		for child := range outline.Children() {
			if !bytes.Equal(child.Raw(), whole.Raw()) || !bytes.Equal(child.Key().Text(), whole.Key().Text()) || child.First().Exists() {
				t.Fatalf("the outline has %s for %s", child.Raw(), whole.Raw())
			}
			whole = whole.Next()
		}
		if whole.Exists() {
			t.Fatalf("the outline lacks %s", whole.Raw())
		}
		walked, reached := 0, 1
		for inner := range v.Walk() {
			walked++
			for range inner.Children() {
				reached++
			}
			if v.At(v.Offset(inner)) != inner || !json.Valid(inner.Raw()) {
				t.Fatalf("lost %s", inner.Raw())
			}
			if inner.Kind() == String && MustParse(string(AppendQuote(nil, inner.Text()))).Digest() != inner.Digest() {
				t.Fatalf("quoting changed %s", inner.Raw())
			}
		}
		if walked != reached {
			t.Fatalf("Walk gave %d values of %d", walked, reached)
		}
	})
}

func TestAppendWith(t *testing.T) {
	members := []Member{{"a", nil}, {"b", []byte(`2`)}}
	for text, want := range map[string]string{`{"\u0061":0, "b":1, "c": [1.0 ]}`: `{"c":[1.0 ],"b":2}`, `{}`: `{"b":2}`, `[1]`: `[1]`} {
		if got := MustParse(text).AppendWith(nil, members...); string(got) != want {
			t.Errorf("%s gave %s", text, got)
		}
	}
}
