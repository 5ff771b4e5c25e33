// Command release builds the archives and Debian packages of the commit that is checked out, with their checksums.
// One commit and one version of Go always give the same bytes. Run it from the repository's root.
package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

var (
	allTargets = []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64", "windows/amd64", "windows/arm64"}
	hostTarget = runtime.GOOS + "/" + runtime.GOARCH
)

func main() {
	log.SetFlags(0)
	out := pflag.StringP("out", "o", "dist", "the `FOLDER` to write to")
	targets := pflag.StringSlice("targets", allTargets, "what to build, as a `LIST`; host means this machine's")
	if pflag.Parse(); pflag.NArg() > 0 {
		log.Fatalf("release: %q is no flag: choose targets with --targets", pflag.Arg(0))
	}
	if err := release(*out, *targets); err != nil {
		log.Fatal("release: ", err)
	}
}

func release(out string, targets []string) error {
	for i, target := range targets {
		if target == "host" {
			targets[i] = hostTarget
		} else if !slices.Contains(allTargets, target) {
			return fmt.Errorf("%q is not a target: use host, or any of %s", target, strings.Join(allTargets, ","))
		}
	}
	scratch, err := os.MkdirTemp("", "tollgate-release-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	c, err := describe(scratch)
	if err != nil {
		return err
	}
	packages := map[string][]byte{}
	for _, target := range targets {
		if err := c.pack(scratch, target, packages); err != nil {
			return fmt.Errorf("%s: %w", target, err)
		}
	}
	return publish(out, packages)
}

// pack adds a target's packages, by their names.
func (c *commit) pack(scratch, target string, packages map[string][]byte) error {
	system, arch, _ := strings.Cut(target, "/")
	path, err := build(scratch, target)
	if err != nil {
		return err
	}
	binary, readErr := os.ReadFile(path)
	notices, err := licences(target)
	if err := errors.Join(readErr, err); err != nil {
		return err
	}
	name := fmt.Sprintf("tollgate_%s_%s_%s", c.version, system, arch)
	files := tree{filepath.Base(path): executable(binary), "THIRD-PARTY": plain(notices)}
	for _, doc := range []string{"LICENSE", "README.md", "SECURITY.md", "CHANGELOG.md"} {
		files[doc] = plain(source(doc))
	}
	if system == "windows" {
		packages[name+".zip"] = files.under(name).zip(c.time)
		return nil
	}
	files["tollgate.1"] = plain(c.manPage)
	for shell, script := range c.completions {
		files["completions/tollgate."+shell] = plain(script)
	}
	if system == "linux" {
		files["tollgate.service"] = plain(source("packaging/tollgate.service"))
		packages[fmt.Sprintf("tollgate_%s_%s.deb", debianVersion(c.version), arch)] = c.deb(arch, binary, notices)
	}
	packages[name+".tar.gz"] = files.under(name).tarGz("", c.time)
	return nil
}

func publish(out string, packages map[string][]byte) error {
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(packages)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(packages[name]), name)
	}
	packages["SHA256SUMS"] = sums
	err := os.MkdirAll(out, 0o755)
	for name, content := range packages {
		err = errors.Join(err, os.WriteFile(filepath.Join(out, name), content, 0o644))
	}
	if err == nil {
		fmt.Print(string(sums))
	}
	return err
}
