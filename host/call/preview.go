package call

import "github.com/tollgate-mcp/tollgate/host/jsontree"

// PreviewToCome stands for a preview that has not run yet. A policy that asks for it has no vote until it has.
var PreviewToCome = jsontree.MustParse("null")

// The codes that concern previews, and the gateway's own tool.
const (
	CodeUnknownRequest Code = "unknown_request"
	CodeElsewhere      Code = "not_served"     // the request's server or tool is not at this gateway
	CodePreview        Code = "preview"        // the call is another's preview, and the rules allow it
	CodeAwaitsPreview  Code = "awaits_preview" // the policy's vote is put off
	CodePreviewFailed  Code = "preview_failed"
)

// ResumeTool is the name of the gateway's own tool. No server's tool is listed under it.
const ResumeTool = "tollgate_resume"
