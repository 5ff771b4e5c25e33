package config

import (
	"net/url"
	"time"

	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// Audit says what becomes of the log.
type Audit struct {
	Retain time.Duration   // if positive, older events are pruned
	Post   string          // where checkpoints are sent, which may be a secret
	Unset  tomlfile.Errors // the variables that are missing, without which nothing can be sent
}

type auditTable struct {
	Retain text `toml:"retain"`
	Post   text `toml:"post"`
}

func (l *loader) setAudit(t auditTable) {
	if t.Retain.IsSet() && !t.Retain.Faulty {
		var ok bool
		if l.Audit.Retain, ok = tomlfile.ParseDuration(t.Retain.Value); !ok || l.Audit.Retain < tomlfile.Day { // "6m" is minutes, not months
			l.errs.Addf(t.Retain.At, `retain must be a day or more, such as "90d" or "36h": without it, every event is kept`)
		}
	}
	if t.Post.IsSet() && !t.Post.Faulty {
		x := l.expander()
		address := x.variables(t.Post, false)
		if l.Audit.Unset = x.unset; len(x.unset) > 0 {
			return
		}
		if u, err := url.Parse(address); err != nil || !IsSecure(u) {
			l.errs.Addf(t.Post.At, `post must start with "https://" (or "http://" on loopback)`)
		}
		l.Audit.Post = address
	}
}
