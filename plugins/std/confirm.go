package main

import (
	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

// std/confirm wants one argument to repeat the identifier in another, so that no confirmation fits two targets.
var confirm struct {
	outcomes
	target, confirmation, prefix string
}

//go:wasmexport init_confirm
func InitConfirm() tollgate.Status {
	var s settings
	c := &confirm
	c.target, c.confirmation, c.prefix = s.pointer("target"), s.pointer("confirmation"), s.text("prefix")
	c.outcomes = readOutcomes(&s)
	s.need("target", `name the argument that identifies the target, such as target = "/id"`)
	s.need("confirmation", `name the argument that confirms, such as confirmation = "/confirm"`)
	if c.target == c.confirmation {
		s.refuse("confirmation", "is the same as `target`, so every call would confirm itself: name another argument")
	}
	if len(newRoute(c.target+c.confirmation)) > 1 {
		s.refuse("target", "and `confirmation` name one value each: leave out the *")
	}
	return s.status()
}

//go:wasmexport decide_confirm
func DecideConfirm() tollgate.Verdict {
	c := &confirm
	id, ok := identifier(c.target)
	if !ok {
		return c.otherwise.Because("the call names no target: send its identifier at ", clip(c.target), ", as a string or a number")
	}
	if given, _ := identifier(c.confirmation); given != c.prefix+id {
		return c.otherwise.Because("the call is not confirmed for ", quote(id), ": if the user wants this done to it, call again with ",
			clip(c.confirmation), " set to ", quote(c.prefix+id))
	}
	return c.match
}

func identifier(pointer string) (text string, ok bool) {
	value := tollgate.Arg(pointer)
	if kind := value.Kind(); kind == tollgate.String || kind == tollgate.Number {
		_, text = value.Read()
	}
	return text, !isBlankText(text)
}
