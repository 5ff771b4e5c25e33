// Conformance is the guest that abi/README.md describes, written with the SDK's public API.
package main

import (
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

func main() {}

var (
	greeting string
	runs     int
)

//go:wasmexport init
func Init() tollgate.Status {
	if reason, ok := tollgate.Setting("/refuse").Text(); ok {
		return tollgate.Fail(reason)
	}
	greeting = text(tollgate.Setting("/greeting"))
	if tollgate.Setting("/promise").Exists() {
		tollgate.SetVerdicts(tollgate.Review, tollgate.Pass)
	}
	return tollgate.OK
}

//go:wasmexport decide
func Decide() tollgate.Verdict {
	switch tool := text(tollgate.Input("/tool")); tool {
	case "greet":
		runs++
		tollgate.Log(greeting)
		return allowIf(runs == 1).Because(greeting)
	case "compare":
		a, _ := tollgate.Arg("/a").Decimal()
		b, _ := tollgate.Arg("/b").Decimal()
		return [...]tollgate.Verdict{tollgate.Deny, tollgate.Review, tollgate.Allow}[a.Compare(b)+1]
	case "fact":
		fact := tollgate.Ask(text(tollgate.Arg("/name")), text(tollgate.Arg("/arg")))
		exists, _ := fact.Get("/exists").Bool()
		return allowIf(exists).Because(text(fact.Get("/real")))
	case "output":
		return output()
	default:
		panic("unknown tool " + tool)
	}
}

func output() tollgate.Verdict {
	if role, ok := tollgate.Arg("/role").Text(); ok {
		tollgate.SetRole(role)
	}
	if n, ok := tollgate.Arg("/approvers").Int(); ok {
		tollgate.SetApprovers(int(n))
	}
	if seconds, ok := tollgate.Arg("/ttl").Int(); ok {
		tollgate.SetTTL(int(seconds))
	}
	if risk := tollgate.Arg("/risk"); risk.Exists() {
		tollgate.SetRisk(risk.Read())
	}
	if fallback := tollgate.Arg("/fallback"); fallback.Exists() {
		tollgate.SetFallback(fallback.Read())
	}
	for token := range tollgate.Args("/tokens/*") {
		tollgate.AddToken(text(token))
	}
	verdict, _ := tollgate.Arg("/verdict").Int()
	return tollgate.Verdict(verdict).Because(text(tollgate.Arg("/reason")))
}

//go:wasmexport project
func Project() tollgate.Status {
	switch text(tollgate.Input("/tool")) {
	case "copy":
		kind, value := tollgate.Input(text(tollgate.Setting("/at"))).Read()
		tollgate.Arg("/kind").SetInt(int(kind))
		tollgate.Arg("/copy").Set(kind, value)
	case "edit":
		for pointer := range tollgate.Setting("/remove").Items() {
			tollgate.Arg(text(pointer)).Remove()
		}
		for pointer := range tollgate.Setting("/keep").Items() {
			tollgate.Arg(text(pointer)).Keep()
		}
		for pointer := range tollgate.Setting("/mask").Items() {
			tollgate.Arg(text(pointer)).SetText("***")
		}
	case "walk":
		for name, value := range tollgate.Arg("").Walk() {
			switch value.Kind() {
			case tollgate.Array, tollgate.Object:
			case tollgate.String:
				value.SetText(name + "=" + text(value))
			default:
				value.Keep()
			}
		}
	}
	return tollgate.OK
}

//go:wasmexport screen
func Screen() tollgate.Verdict {
	verdict := tollgate.Pass
	for _, value := range tollgate.Result("").Walk() {
		if value.Kind() == tollgate.Null {
			value.Remove()
			verdict = tollgate.Allow
		} else if strings.HasPrefix(text(value), "secret") {
			value.SetText("***")
			verdict = tollgate.Allow
		}
	}
	return verdict
}

func text(v tollgate.Value) string {
	text, _ := v.Text()
	return text
}

func allowIf(ok bool) tollgate.Verdict {
	if ok {
		return tollgate.Allow
	}
	return tollgate.Deny
}
