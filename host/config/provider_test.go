package config

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const (
	aProvider = "providers.p = { api = 'embedded' }\n"
	anAdvised = "[[rules]]\nprovider = 'p'\nprojection.plugin = 'std/redact'\n"
)

func TestBadProviders(t *testing.T) {
	path := filepath.Join(scratchHome(t), "t.toml")
	for content, want := range map[string]string{
		aProvider + "[[rules]]\ndecision = 'allow'\nprovider = 'p'":       "this rule has none",
		aProvider + "[[rules]]\ndecision = 'allow'\nprovider = 'pp'":      `did you mean "p"?`,
		aProvider + anAdvised + "decision = 'review'":                     "only about calls that the rules allow",
		aProvider + anAdvised + "policy = 'std/secrets'\non = ['result']": "only screens results",
		"[providers.p]":                                                    "does not say how it is reached",
		"providers.p.api = 'JEV'":                                          `did you mean "jev"?`,
		"providers.p = { api = 'openai', model = 'm' }":                    "needs the base URL",
		"providers.p = { api = 'embedded', key = 'secret' }":               "no use for",
		"providers.p = { api = 'jev', url = 'http://example.com/secret' }": "https://",
		"providers.p = { api = 'jev', threshold = 50 }":                    "from 0 to 1",
		"providers.p = { api = 'jev', threshold = nan }":                   "from 0 to 1",
		"providers.p = { api = 'jev', threshold = '0.5' }":                 "a decimal number",
		"providers.p = { api = 'jev', timeout = '0s' }":                    "no time",
		"analyst.url = 'https://example.com/secret'":                       "and a model",
	} {
		_, err := Load(write(t, path, content))
		if wantError(t, err, want); err != nil && (strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "secret")) {
			t.Errorf("%q gives more than one error, or quotes a secret: %v", content, err)
		}
	}
}

func TestAProviderIsPartOfItsRuleButItsKeyIsNot(t *testing.T) {
	path := filepath.Join(scratchHome(t), "t.toml")
	load := func(key, more string) *Config {
		t.Setenv("JEV_API_KEY", key)
		cfg, err := Load(write(t, path, "providers.p = { api = 'jev'"+more+" }\n"+anAdvised+"decision = 'allow'\nreview.ttl = '1m'"))
		if err != nil {
			t.Fatal(err)
		}
		return cfg
	}
	first := load(" one\r\n", "").Rules[0]
	if p := first.Provider; p.Key != "one" || p.Threshold != 0.5 || p.Timeout != 30*time.Second || p.Unset != nil {
		t.Errorf("got %+v", p)
	}
	if load("two", "").Rules[0].Digest != first.Digest || load("one", ", threshold = 1").Rules[0].Digest == first.Digest {
		t.Error("the rule's digest must follow the threshold, and not the key")
	}
	for key, want := range map[string]string{"": "JEV_API_KEY is empty", "  ": "blank", "a\nb": "control character"} {
		wantError(t, load(key, "").UnsetForModels().Err(), want)
	}
}
