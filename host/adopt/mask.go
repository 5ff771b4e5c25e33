package adopt

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/config"
)

const masked = "***"

const secretWord = `(?i:key|token|secret|pass|pwd|auth|credential|bearer|cookie|header|dsn)`

var (
	secretFlag     = regexp.MustCompile(`^-(?:[pHk]|[\w-]*` + secretWord + `[\w-]*)$`)
	namedSecret    = regexp.MustCompile(`(?s)(` + secretWord + `[\w-]*"?[=: ]|^[A-Z][A-Z0-9_]*=).+`)
	address        = regexp.MustCompile(`(\w+://)(\S*@)?([^\s/?#"]*)([^\s"]*)`)
	longWord       = regexp.MustCompile(`[A-Za-z0-9_+=-]{20,}`)
	plainReference = regexp.MustCompile(`^(Bearer )?\$\{(\w+:\w[\w.-]*|\w+)\}$`)
	fallback       = regexp.MustCompile(`:-[^}]+\}`)
)

// mask hides every value in a table, and in other text whatever looks like a secret.
func mask(value any) any {
	switch v := value.(type) {
	case string:
		return maskWords(namedSecret.ReplaceAllString(fallback.ReplaceAllString(v, ":-"+masked+"}"), "${1}"+masked))
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			if items[i] = mask(item); i > 0 && secretFlag.MatchString(strings.Trim(render(v[i-1], false), `"`)) {
				items[i] = hide(item)
			}
		}
		return items
	case map[string]any:
		table := map[string]any{}
		for key, item := range v {
			table[key] = hide(item)
		}
		return table
	}
	return value
}

// hide lets only a reference through.
func hide(value any) string {
	if text, _ := value.(string); plainReference.MatchString(fallback.ReplaceAllString(text, "}")) {
		return fallback.ReplaceAllString(text, ":-"+masked+"}")
	}
	return masked
}

// maskWords hides all of a URL but its host, and long words with a digit.
func maskWords(text string) string {
	text = address.ReplaceAllStringFunc(text, func(url string) string {
		part := address.FindStringSubmatch(url)
		if part[2] != "" {
			part[2] = masked + "@"
		}
		if !slices.Contains([]string{"", "/", "/mcp", "/mcp/"}, part[4]) {
			part[4] = "/" + masked
		}
		return strings.Join(part[1:], "")
	})
	return longWord.ReplaceAllStringFunc(text, func(word string) string {
		if strings.ContainsAny(word, "0123456789") {
			return masked
		}
		return word
	})
}

// maskMessage is for text in which a server may repeat what it was given.
func maskMessage(text string, s *config.Server) string {
	secrets := slices.AppendSeq(slices.Collect(maps.Values(s.Env)), maps.Values(s.Headers))
	for i, shown := range mask(untyped(s.Args)).([]any) {
		if shown != s.Args[i] {
			secrets = append(secrets, s.Args[i])
		}
	}
	for _, secret := range secrets {
		if secret = strings.TrimPrefix(secret, "Bearer "); len(secret) >= 4 {
			text = strings.ReplaceAll(text, secret, masked)
		}
	}
	return maskWords(text)
}
