package epoch

import (
	"fmt"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/config"
)

// The codes of a call that is refused for where its caller is.
const (
	CodeEpochSealed  call.Code = "epoch_sealed"
	CodeSessionEnded call.Code = "session_ended"
)

// Pointers is where one principal is.
type Pointers struct {
	call.Stamp
	// Closed is the kind of a pointer whose span is no longer active, if there is one.
	Closed Kind
}

// At returns the pointer of one kind.
func (p *Pointers) At(kind Kind) *string {
	if kind == Epoch {
		return &p.Epoch
	}
	return &p.Session
}

// Refuses says why c may not run from here, if it may not. The tools for epochs and sessions stay open, or no caller could leave.
func (p *Pointers) Refuses(c *call.Call) (code call.Code, reason string) {
	own := c.Server == config.OwnServer && (strings.HasPrefix(c.Name, "epoch_") || strings.HasPrefix(c.Name, "session_"))
	if p.Closed == "" || own {
		return "", ""
	}
	code, state := CodeEpochSealed, "has been sealed"
	if p.Closed == Session {
		code, state = CodeSessionEnded, "has ended"
	}
	return code, fmt.Sprintf("the caller is in %[1]s %[2]q, which %[3]s: leave it with the tool %[1]s_exit, or have the user run `tollgate %[1]s exit`",
		p.Closed, *p.At(p.Closed), state)
}

// Entered is the answer to entering a span.
type Entered struct {
	Entered  string  `json:"entered"`
	Previous *string `json:"previous"`
}

// Exited is the answer to leaving one. It is null if the caller was in none.
type Exited struct {
	Exited *string `json:"exited"`
}
