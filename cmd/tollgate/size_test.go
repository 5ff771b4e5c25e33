package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// A template calls methods by name, so the linker then keeps every method of every type: over 8 MB, and a slower start.
func TestTheBinaryLinksNoTemplates(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if slices.Contains(strings.Fields(string(out)), "text/template") {
		t.Error("text/template is linked: `go mod why text/template` may show by what")
	}
}
