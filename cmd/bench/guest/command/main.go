// Command is the measured policy as a WASI command, with no SDK.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"strings"
)

func main() {
	var in struct {
		Tool      string
		Arguments struct{ Path string }
	}
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	switch path := in.Arguments.Path; {
	case in.Tool != "read_file" && in.Tool != "write_file":
		fmt.Print(`{"verdict":"deny","reason":"only reads and writes are allowed"}`)
	case !strings.HasPrefix(path, "/srv/project/") || strings.Contains(path, ".."):
		fmt.Print(`{"verdict":"deny","reason":"the path must be in /srv/project"}`)
	default:
		fmt.Print(`{"verdict":"allow"}`)
	}
}
