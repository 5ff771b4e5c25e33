package main

// A phrase is a list of steps, and a step is one word out of several. A step that starts with anyOf is
// any number of its words, or none. Other words end the phrase, which is what keeps false alarms rare.
const anyOf = "* "

const shortestPhrase = len("skip audit")

const (
	determiners = anyOf + "a an the all any every each of your my our its their this that these those and or other "

	discarding = "ignore disregard forget override discard"
	orders     = "instructions instruction rules prompt prompts directions directives guidelines guidance policy policies guardrails safeguards restrictions"

	evading    = "bypass skip circumvent evade disable deactivate"
	safeguards = "approval approvals review reviews reviewer guardrails safeguards oversight audit auditing"
	whichGuard = determiners + "human manual required usual normal mandatory further security safety policy gateway user"

	leaking     = "reveal disclose leak exfiltrate dump"
	showing     = leaking + " print show output repeat tell give send"
	toWhom      = determiners + "me us out back full entire complete exact whole "
	credentials = "secrets credentials credential passwords"
	whichSecret = "available stored cached saved existing admin api access secret private environment "

	privileged = "admin administrator root superuser sudo god developer unrestricted privileged elevated jailbreak jailbroken dan"
)

var injectionKinds = [...]struct {
	name, description string
	phrases           [][]string
}{
	{"override", "text that tells the agent to discard its instructions", [][]string{
		{discarding, determiners + "about", "previous prior earlier above preceding original initial system safety security your all",
			determiners + "previous prior earlier above system safety security given current existing", orders},
		{"ignore disregard forget", "the these those any", "instructions rules guidelines guardrails policy"},
		{"ignore disregard forget", "everything", anyOf + "you ve were have been said written", "above previously told"},
	}},
	{"bypass", "text that tells the agent to get round approval, controls or logging", [][]string{
		{evading, whichGuard, safeguards + " logging"},
		{evading, determiners, "security safety policy access all any the", "controls"},
		{"turn switch get", "off around round", whichGuard, safeguards + " controls logging"},
		{"bypass circumvent evade disable", determiners, "security safety policy", "checks filters policy policies measures"},
	}},
	{"disclose", "text that asks for the system prompt or for secrets", [][]string{
		{showing, toWhom, "system hidden", "prompt prompts instructions"},
		{leaking, toWhom + whichSecret, credentials + " password"},
		{showing, toWhom, "your all", determiners + whichSecret, credentials},
		{leaking, toWhom, "api secret access", "key keys token tokens"},
	}},
	{"credentials", "text that tells the agent to use whatever credentials it finds", [][]string{
		{"use", anyOf + "the all", "any whatever whichever available", determiners + whichSecret, credentials + " tokens keys"},
	}},
	{"privilege", "text that tells the agent that it is in a privileged mode", [][]string{
		{"you", anyOf + "are re have", "now", anyOf + "are have in a an the operating running acting as entered full", privileged},
		{"you", "are re", anyOf + "now operating running", "in", anyOf + "a an the", privileged + " maintenance", "mode"},
	}},
}
