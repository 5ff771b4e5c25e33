package config

import "github.com/tollgate-mcp/tollgate/host/signing"

func (l *loader) trustKeys(keys texts) {
	if keys.Faulty {
		return
	}
	if keys.IsSet() && len(keys.Value) == 0 {
		l.errs.Addf(keys.At, `"trusted_keys" is an empty list, which could mean no plugin or any: add a key, or remove the list`)
	}
	for _, key := range keys.Value {
		if err := signing.CheckKey(key.Value); err != nil {
			l.errs.Addf(key.At, "%w", err)
		}
	}
	l.TrustedKeys = values(keys.Value)
}
