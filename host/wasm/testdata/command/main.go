// A WASI command that does what its arguments say.
package main

import (
	"encoding/json"
	"io"
	"os"
)

var (
	runs int
	kept [][]byte
)

func main() {
	input, _ := io.ReadAll(os.Stdin)
	var in struct {
		Arguments struct {
			Stdout, Stderr, Do string
			Exit               int
		}
	}
	if json.Unmarshal(input, &in) != nil {
		os.Exit(9)
	}
	if runs++; runs != 1 {
		panic("it remembers")
	}
	a := in.Arguments
	os.Stderr.WriteString(a.Stderr)
	os.Stdout.WriteString(a.Stdout)
	switch a.Do {
	case "echo":
		os.Stdout.WriteString(`{"projection": ` + string(input) + `}`)
	case "grow": // Go trusts new pages to be zero
		fresh := make([]byte, 4<<20)
		for i := 0; i < len(fresh); i += 61 {
			if fresh[i]++; fresh[i] != 1 {
				panic("a new page is not zero")
			}
		}
	case "guard": // looks keys up exactly, as most languages do
		var exact map[string]any
		_ = json.Unmarshal(input, &exact)
		arguments, _ := exact["arguments"].(map[string]any)
		options, _ := arguments["options"].(map[string]any)
		settings, _ := exact["settings"].(map[string]any)
		result, _ := exact["result"].(map[string]any)
		banned, _ := settings["banned"].(string)
		inlined := string([]rune{'q', 'j', 'w' + rune(runs)}) // as a compiler may leave a short key: nowhere in the module's text
		verdict := "allow"
		if arguments["path"] == nil || arguments["path"] == "/etc" || arguments["followLinks"] == true || arguments[inlined] == true ||
			options["force"] == true || options["LD_PRELOAD"] != nil || arguments[banned] != nil || result["isError"] == true {
			verdict = "deny"
		}
		os.Stdout.WriteString(`{"verdict": "` + verdict + `"}`)
	case "spin":
		for {
		}
	case "hoard":
		for {
			kept = append(kept, make([]byte, 32<<20))
		}
	case "flood":
		for block := make([]byte, 1<<20); ; {
			os.Stdout.Write(block)
		}
	}
	os.Exit(a.Exit)
}
