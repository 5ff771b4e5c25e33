// Guest has an entry for each behaviour of the SDK that the ABI's vectors leave out.
package main

import (
	"runtime"
	"strconv"
	"strings"

	tollgate "github.com/tollgate-mcp/tollgate/sdk/go"
)

func main() {}

//go:wasmexport decide_prefix
func Prefix() tollgate.Verdict {
	if path, ok := tollgate.Arg("/path").Text(); ok && strings.HasPrefix(path, "/srv/project/") {
		return tollgate.Allow
	}
	return tollgate.Deny.Because("use a path inside /srv/project")
}

// Each reports the kind and text of all that a pointer yields.
//
//go:wasmexport decide_each
func Each() tollgate.Verdict {
	pointer, _ := tollgate.Setting("/at").Text()
	var found []string
	for value := range tollgate.Args(pointer) {
		kind, text := value.Read()
		if found = append(found, strconv.Itoa(int(kind))+":"+text); text == "stop" {
			break
		}
	}
	return tollgate.Pass.Because(strings.Join(found, " "))
}

// Reads names each typed read that takes /v.
//
//go:wasmexport decide_reads
func Reads() tollgate.Verdict {
	v, took := tollgate.Arg("/v"), ""
	if text, ok := v.Text(); ok && v.Is(text) && !v.Is(text+"x") {
		took += " text=" + text
	}
	if b, ok := v.Bool(); ok {
		took += " bool=" + strconv.FormatBool(b)
	}
	if d, ok := v.Decimal(); ok {
		took += " decimal=" + d.String()
	}
	if n, ok := v.Int(); ok {
		took += " int=" + strconv.FormatInt(n, 10)
	}
	if n, ok := v.Len(); ok {
		took += " len=" + strconv.Itoa(n)
	}
	for name, member := range v.Members() {
		took += " ." + name + "=" + strconv.Itoa(int(member.Kind()))
	}
	return tollgate.Pass.Because(strings.TrimSpace(took))
}

// Large reads /text twice, copies it once, and reports what that did to the runtime.
//
//go:wasmexport decide_large
func Large() tollgate.Verdict {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	text, _ := tollgate.Arg("/text").Text()
	again, _ := tollgate.Arg("/text").Text()
	copied := strings.Clone(again)
	runtime.ReadMemStats(&after)
	if copied != text || !strings.HasSuffix(text, "end") {
		return tollgate.Deny
	}
	return tollgate.Allow.Because(strconv.Itoa(len(text)),
		" grew=", strconv.FormatBool(after.Sys > before.Sys), " collected=", strconv.FormatBool(after.NumGC > before.NumGC))
}

//go:wasmexport init_promise
func InitPromise() tollgate.Status {
	tollgate.SetVerdicts(tollgate.Pass)
	return tollgate.OK
}

// Promise returns the verdict at /v. With none, it makes its promise again, too late.
//
//go:wasmexport decide_promise
func Promise() tollgate.Verdict {
	verdict, ok := tollgate.Arg("/v").Int()
	if !ok {
		tollgate.SetVerdicts(tollgate.Allow)
	}
	return tollgate.Verdict(verdict)
}
