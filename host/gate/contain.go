package gate

import (
	"fmt"
	"runtime/debug"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// Contain returns the answer to one request. If serve panics, that request alone fails.
func (g *Gate) Contain(serve func() call.Answer) (answer call.Answer) {
	defer func() {
		if cause := recover(); cause != nil { // its text may quote an argument
			g.log.Error("a request met a bug in tollgate: please report it", "panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			answer = call.ErrorAnswer(call.InternalError, "tollgate failed while it served this request. "+checkFirst)
		}
	}()
	return serve()
}
