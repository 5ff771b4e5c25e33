// Relay copies bytes between its own stdio and that of the command in its arguments: the floor for any gateway.
package main

import (
	"io"
	"log"
	"os"
	"os/exec"

	"github.com/tollgate-mcp/tollgate/host/front"
)

func main() {
	childIn, toChild := pipe()
	fromChild, childOut := pipe()
	child := exec.Command(os.Args[1], os.Args[2:]...)
	child.Stdin, child.Stdout, child.Stderr = childIn, childOut, os.Stderr
	check(child.Start())
	childIn.Close()
	childOut.Close()
	go relay(toChild, os.Stdin)
	relay(os.Stdout, fromChild)
	check(child.Wait())
}

// relay sets its pipes up as tollgate does, so that the difference between the two is work and not plumbing.
func relay(to, from *os.File) {
	defer to.Close()
	out, closeOut := front.Polled(to)
	defer closeOut()
	in, closeIn := front.Polled(from)
	defer closeIn()
	// The wrappers hide ReadFrom and WriteTo, which would use a small buffer of their own.
	_, err := io.CopyBuffer(struct{ io.Writer }{out}, struct{ io.Reader }{in}, make([]byte, 256<<10))
	check(err)
}

func pipe() (r, w *os.File) {
	r, w, err := os.Pipe()
	check(err)
	return r, w
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
