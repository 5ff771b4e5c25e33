package keys

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

var one, two = strings.Repeat("ab", secretSize), strings.Repeat("cd", secretSize)

func TestParseTakesAKeyAsPeopleSaveIt(t *testing.T) {
	want, err := Parse(one+"\n"+two+"\n", "it")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{one + "," + two, "\ufeff" + one + " \r\n\r\n" + strings.ToUpper(two)} {
		if k, err := Parse(text, "it"); err != nil || k.ID != want.ID || len(k.Secrets()) != 2 || k.Secrets()[1].ID != want.Secrets()[1].ID {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"", one[2:], one + two, one + "\n" + two[1:], one + " " + one} {
		if _, err := Parse(text, "$KEY"); err == nil || !strings.Contains(err.Error(), "$KEY") || strings.Contains(err.Error(), "abab") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func TestAKeyFollowsItsFileOnlyWhenThatGrows(t *testing.T) {
	path := filepath.Join(t.TempDir(), "key")
	write := func(text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	write(one)
	k, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"", two, two + " " + one} {
		if write(text); len(k.Secrets()) != 1 || k.Secrets()[0].ID != k.ID {
			t.Errorf("it followed to %q", text)
		}
	}
	if write(one + " " + two); len(k.Secrets()) != 2 {
		t.Error("it did not follow")
	}
}

func FuzzParse(f *testing.F) {
	f.Add(one + ",\r\n" + two)
	f.Fuzz(func(t *testing.T, text string) {
		if k, err := Parse(text, "it"); err == nil {
			if plain, err := k.Unseal(k.Seal([]byte(text), nil), nil); err != nil || string(plain) != text {
				t.Fatal(err)
			}
		}
	})
}
