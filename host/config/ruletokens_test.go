package config

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestBadTokensLimitsAndFallbacks(t *testing.T) {
	const (
		anAllow = "[[rules]]\ndecision = 'allow'\n"
		aLimit  = aDenial + "name = 'n'\nlimit = "
	)
	path := filepath.Join(scratchHome(t), "t.toml")
	for content, want := range map[string]string{
		aDenial + "triggers = []":                       "empty list",
		aDenial + "triggers = ['un*']":                  "exact name",
		aPolicy + "triggers = ['a']\non = ['result']":   "not results",
		aReview + "triggers = ['a']\ntokens = ['b']":    "too late",
		aPolicy + "on = ['result']\ntokens = ['b']":     "too late",
		anAllow + "lasts = '1h'":                        "no tokens that could last",
		anAllow + "tokens = ['a']\nlasts = '0s'":        "less than a second",
		anAllow + "tokens = ['a']\nlasts = 60":          "length of time",
		aDenial + "tokens = ['a']\nlasts = '1h'":        "only a call that runs",
		"[[rules]]\ndecision = 'pass'":                  "does nothing",
		aDenial + "fallback = 'stop'":                   "no kind of fallback",
		aDenial + "fallback = 'pick_alternative'":       "needs an action",
		aDenial + "fallback = { kind = 'delegate_to' }": "needs a policy_path",
		aDenial + "fallback = { type = 'block' }":       "cannot be read",
		anAllow + "fallback = 'block'":                  "does neither",

		aDenial + "limit = { max = 1, window = '1h' }":                  "name of its rule",
		anAllow + "name = 'n'\nlimit = { max = 1, window = '1h' }":      "once that is exceeded",
		aLimit + "{ max = 1 }":                                          "no window",
		aLimit + "{ max = 1, window = '1w' }":                           "length of time",
		aLimit + "{ window = '1h' }":                                    "no max",
		aLimit + "{ count = 1, window = '1h' }":                         "unknown key",
		aLimit + "{ max = -1, window = '1h' }":                          "is negative",
		aLimit + "{ max = '5', window = '1h' }":                         "is not a number",
		aLimit + "{ max = 1.5, window = '1h' }":                         "whole numbers",
		aLimit + "{ max = 1, window = '1h', sum = 'amount' }":           "JSON Pointer",
		aLimit + "{ max = 1, window = '1h', sum = '/b', per = '/a/*' }": "its own amount",
		aLimit + "{ max = 1, window = '1h', per = 'customer' }":         `such as "/customer"`,
	} {
		if _, err := Load(write(t, path, content)); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%q gives %v, want one error with %q", content, err, want)
		}
	}
}
