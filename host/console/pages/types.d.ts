// What the pages use of ../openapi.json, for the type check.

type Child = import("./static/dom.js").Child;
type Verdict = "allow" | "review" | "deny" | "pass";

/** What a page is drawn from. */
interface Visit {
  id: string;
  query: URLSearchParams;
  /** Aborts when the reviewer leaves the page. */
  signal: AbortSignal;
}

interface Reviewer { name: string; roles: string[]; owner?: boolean }
interface Vote extends Reviewer { reason: string; time: string; passkey?: string; grant?: boolean }

interface Terms {
  role?: string; roles?: string[]; approvers?: number; ttl?: string; passkey?: boolean; needs_reason?: boolean; self?: boolean;
  grant?: { for: string; same: string[] };
}

interface Demand extends Terms {
  rule: string; reason: string; detail?: string; approvers: number;
}

interface Target { server?: string; tool?: string }

interface Fallback { kind: string; action?: string; policy_path?: string }
interface Guidance { tokens?: string[]; uncovered_tokens?: string[]; fallback?: Fallback }
interface Mark extends Target { id: string; principal: string; token: string; rule: string; expires: string }

interface ReviewRequest extends Target, Guidance {
  id: string; number: number; state: string; principal: string; client: string; kind: string; digest: string;
  arguments?: unknown; arguments_text?: string; preview?: unknown; risk?: any; grantable?: boolean; vary?: Record<string, string>;
  projections?: { rule: string; value: unknown }[];
  demands: Demand[]; approvals: Vote[]; rejection?: Vote; revocation?: Vote; reconciliation?: Vote & { executed: boolean };
  created: string; expires: string; ran_at?: string;
  analysis?: { source: string; model?: string; error?: string; summary: string; hypotheses: string[]; uncertainty: string[]; questions: string[] };
  analysis_awaited?: boolean;
}

interface Case { name: string; server: string; tool: string; principal: string; arguments_text: string; expects: { key: string; want: string }[] }
interface CaseResult { name: string; matched: boolean; mismatches: { key: string; want: string; got: string }[]; explanation?: Explanation }

interface Grant extends Target {
  id: string; request: string; principal: string; demand: Demand; values: Record<string, unknown>; approvals: Vote[]; expires: string;
}

interface AuditEvent extends Target {
  seq: number; time: string; type: string; request?: string; principal?: string; reviewer?: string;
  verdict?: Verdict; outcome?: string; rule?: string; code?: string; reason?: string;
}

interface Bucket { time: string; allow: number; review: number; deny: number }
interface Item { name: string; hidden: boolean; rules: string[]; read_only?: boolean }
interface Server { name: string; transport: string; running: boolean; elsewhere?: boolean; tools: Item[]; prompts?: Item[]; resources?: Item[]; templates?: Item[] }
interface Change extends Target { id: string; difference: string }

interface Rule {
  name: string; line: number; stored?: string; on: string[]; decision?: Verdict; policy?: string; projection?: string; provider?: string; review?: Terms; monitor?: boolean;
  servers?: string[]; principals?: string[]; tools?: string[]; resources?: string[]; prompts?: string[]; except?: string[]; require_scopes?: string[];
  triggers?: string[]; limit?: string; tokens?: string[]; lasts?: string; fallback?: Fallback;
}

interface RuleVote { rule: string; verdict: Verdict; reason?: string; monitor?: boolean; fuel: number; risk?: any; limit?: string; matched_triggers?: string[] }

interface Explanation extends Guidance {
  gives_marks?: { token: string }[];
  verdict: Verdict; rule: string; reason: string; caveat?: string;
  stages: { name: string; status: string; note?: string }[];
  review?: (Terms & { rule: string })[];
  rules: RuleVote[];
}

interface PolicyVersion {
  policy: string; path: string; version: number; state: string; digest: string; supersedes?: string; retires?: boolean;
  text?: string; diff?: string; modules?: { name: string; sha256: string }[]; description?: string; severity?: string; active_from?: string; expires_at?: string;
  proposed_by: string; proposed_at: string; review_asked_at?: string; ratifications?: Vote[]; ratified_at?: string; closing?: Vote; needs?: Demand[];
}

interface PolicyReplay {
  recording: boolean; calls: number; changed: number; undecided: number; damaged: number; note: string;
  shifts: { from: Verdict; to: Verdict; rule: string; calls: number }[];
  changes: (Target & { time: string; principal: string; was: { verdict: Verdict }; now: { verdict: Verdict } })[];
}

interface PolicyMatch { policy: string; severity: string; matched_triggers: string[]; required_fields: string[] }
