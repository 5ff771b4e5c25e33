package tomlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

type sample struct {
	Name  string        `toml:"name"`
	Count uint64        `toml:"count"`
	Quiet bool          `toml:"quiet"`
	Wait  time.Duration `toml:"wait"`
	Hosts Table[int]    `toml:"hosts"`
	Rules []Field[struct {
		Tools []Field[string] `toml:"tools"`
		Terms struct {
			Role Field[string] `toml:"role"`
		} `toml:"terms"`
	}] `toml:"rules"`
}

func decodeSample(text string) (s sample, err error) {
	root, err := Parse("f", []byte(text))
	if err != nil {
		return s, err
	}
	var errs Errors
	root.Decode(&s, &errs)
	return s, errs.Err()
}

func toJSON(text string) (string, error) {
	root, err := Parse("f", []byte(text))
	if err != nil {
		return "", err
	}
	var errs Errors
	out := root.JSON(nil, &errs)
	return string(out), errs.Err()
}

func TestLinesAndOrder(t *testing.T) {
	s, err := decodeSample(`quiet = true
hosts = { z = 1, a = -2 }
[[rules]]
tools = ["a"]
[rules.terms]
role = "x"
[[rules]]
tools = [
  "b", # one
  "c",
]
terms = { role = "y" }`)
	if err != nil {
		t.Fatal(err)
	}
	first, second := s.Rules[0], s.Rules[1]
	lines := []int{first.At.Line, first.Value.Terms.Role.At.Line, second.At.Line, second.Value.Tools[1].At.Line, second.Value.Terms.Role.At.Line}
	if want := []int{3, 6, 7, 10, 12}; !reflect.DeepEqual(lines, want) {
		t.Errorf("lines are %v, want %v", lines, want)
	}
	if !s.Quiet || s.Hosts[0].Name != "z" || s.Hosts[1].Value != -2 {
		t.Errorf("decoded %+v", s)
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"naem = 'a'":                            `f:1: unknown key "naem": did you mean "name"?`,
		"name = 'a'\nName = 'b'":                `f:2: unknown key "Name": did you mean "name"? (letter case matters)`,
		"[[rules]]\n[[rules]]\nterms = {zzz=1}": `f:3: unknown key "zzz": use one of "role"`,
		`"\u001b[2J" = 1`:                       `unknown key "\x1b[2J"`,
		"name = 1\ncount = '2'":                 "not a whole number: put it in quotes\nf:2: \"count\" must be a whole number, not a string",
		"count = -1":                            `"count" is out of range`,
		"count = 18446744073709551616":          `"count" is out of range`,
		"wait = 45":                             "give a number and a unit",
		"wait = '-1s'":                          "give a number and a unit",
		"[rules]":                               "double brackets",
		"[[hosts]]":                             "single brackets",
		"[[rules]]\ntools = 'a'":                `f:2: "tools" must be a list, not a string: put it in square brackets`,
		"name = 'a'\n\nname = 'b'":              `f:3: "name" is already set on line 1`,
		"\nname = deny":                         "f:2: not valid TOML",
		"\nname = [":                            "f:2: not valid TOML",
		`name = "C:\Users\me"`:                  "single quotes",
		"\nname = 'caf\xe9'":                    "f:2: this line is not UTF-8",
		"n\x00a\x00":                            "UTF-16",
		"name =\u00a0'a'":                       "U+00A0 is outside a string",
		"name = “a”":                            "U+201C '“' is outside a string",
		"name = 'a'\rcount = 1":                 "carriage return",
		"'ｎａｍｅ' = 'a'":                          "use one of",
		"a = 2030-02-30":                        "not a valid date",
		strings.Repeat("a.", 200) + "a = 1":     "nest more than",
		strings.Repeat("#", MaxSize+1):          "larger than 1 MiB",
		strings.Repeat("a=1\n", 500):            "stopped after 100 errors",
	} {
		_, err := decodeSample(text)
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestMissingFile(t *testing.T) {
	_, err := Read(filepath.Join(t.TempDir(), "none"))
	if _, ok := errors.AsType[*Error](err); !ok || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestEncodings(t *testing.T) {
	const text = "a = '''\né\nb'''\n"
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
	for _, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), little, big} {
		if got, err := toJSON(saved); got != `{"a":"é\nb"}` {
			t.Errorf("%q gives %s, %v", saved, got, err)
		}
	}
}

func TestJSON(t *testing.T) {
	for value, want := range map[string]string{
		"[0.1, 500.00, +1_000.5e-0_7, 0.10000000000000000001]": "[0.1,500.00,1000.5e-07,0.10000000000000000001]",
		"[9007199254740993, 0xff, 0o17, 0b11, +1_0]":           "[9007199254740993,255,15,3,10]",
		"{ b.c = true, a = 2030-01-02, d = [] }":               `{"a":"2030-01-02","b":{"c":true},"d":[]}`,
	} {
		if got, err := toJSON("v = " + value); got != `{"v":`+want+"}" {
			t.Errorf("%s gives %s, %v", value, got, err)
		}
	}
	if _, err := toJSON("\nv = -inf"); err == nil || !strings.Contains(err.Error(), "f:2: JSON has no -inf") {
		t.Errorf("got %v", err)
	}
}

// agreeWithLibrary checks the tree against the library's own decoder, which passes the TOML test suite.
func agreeWithLibrary(text string) error {
	var theirs map[string]any
	theirErr := toml.Unmarshal([]byte(text), &theirs)
	_, ourErr := Parse("f", []byte(text))
	if (theirErr == nil) != (ourErr == nil) {
		return fmt.Errorf("%q: we say %w, the library says %w", text, ourErr, theirErr)
	}
	if ourErr != nil {
		return nil
	}
	got, _ := toJSON(text)
	want, _ := json.Marshal(theirs, json.Deterministic(true))
	if got != string(want) {
		return fmt.Errorf("%q: we read %s, the library reads %s", text, got, want)
	}
	return nil
}

func TestTablesAgreeWithLibrary(t *testing.T) {
	key := rapid.StringMatching(`[ab](\.[ab]){0,2}`)
	form := rapid.SampledFrom([]string{"[%s]", "[[%s]]", "%s = 1", "%s = {}", "%s = [{a = 1}]", "%s = {a.a = 1, a.b = 2}", "c = {a = {}, %s = 1}"})
	rapid.Check(t, func(t *rapid.T) {
		var text string
		for range rapid.IntRange(1, 6).Draw(t, "lines") {
			text += fmt.Sprintf(form.Draw(t, "form"), key.Draw(t, "key")) + "\n"
		}
		if err := agreeWithLibrary(text); err != nil {
			t.Fatal(err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("a.b = [1_0, 0x1f, -1.5e+3, 'x', {c = 2030-01-02T03:04:05Z}]\n[[d.e]]\n[d]\nf = \"\\u00e9\"")
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = decodeSample(text)
		got, err := toJSON(text)
		if err != nil {
			if _, ok := errors.AsType[*Error](err); !ok {
				t.Fatalf("error with no position: %v", err)
			}
		} else if !jsontext.Value(got).IsValid() {
			t.Fatalf("%q gives %s, which is not JSON", text, got)
		}
	})
}
