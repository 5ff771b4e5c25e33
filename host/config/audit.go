package config

import (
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
	if t.Retain.Usable() {
		var ok bool
		if l.Audit.Retain, ok = tomlfile.ParseDuration(t.Retain.Value); !ok || l.Audit.Retain < tomlfile.Day { // "6m" is minutes, not months
			l.errs.Addf(t.Retain.At, `retain must be a day or more, such as "90d" or "36h": without it, every event is kept`)
		}
	}
	x := l.expander()
	l.Audit.Post = x.secureURL("post", t.Post)
	l.Audit.Unset = x.unset
}
