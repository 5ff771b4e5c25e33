package main

import (
	"compress/gzip"
	"crypto/md5"
	"fmt"
	"strings"
	"time"
)

const control = `Package: tollgate
Version: %s
Architecture: %s
Maintainer: %s
Installed-Size: %d
Depends: adduser
Recommends: ca-certificates
Section: net
Priority: optional
Description: gateway between an AI agent and its MCP servers
 WebAssembly policies decide whether each call is allowed, held for a person,
 or denied, and all of it lands in an audit log that shows tampering.
`

// debianVersion makes a pre-release sort before its release, as it does in Go.
func debianVersion(version string) string {
	return strings.ReplaceAll(strings.Replace(version, "-", "~", 1), "-", ".")
}

// deb writes the format of deb(5): an ar archive of a version, the control files and the data.
func (c *commit) deb(arch string, binary, notices []byte) []byte {
	const config, doc = "etc/tollgate/tollgate.toml", "usr/share/doc/tollgate/"
	version := debianVersion(c.version)
	changes := fmt.Appendf(nil, "tollgate (%s) unstable; urgency=medium\n\n  * See CHANGELOG.md.\n\n -- %s  %s\n", version, c.committer, c.time.Format(time.RFC1123Z))
	data := tree{
		"usr/bin/tollgate":                    executable(binary),
		"lib/systemd/system/tollgate.service": plain(source("packaging/tollgate.service")),
		config:                                plain(source("packaging/tollgate.toml")),

		"usr/share/man/man1/tollgate.1.gz":                  plain(gzipped(c.manPage, gzip.BestCompression)),
		"usr/share/bash-completion/completions/tollgate":    plain(c.completions["bash"]),
		"usr/share/zsh/vendor-completions/_tollgate":        plain(c.completions["zsh"]),
		"usr/share/fish/vendor_completions.d/tollgate.fish": plain(c.completions["fish"]),
		"usr/share/lintian/overrides/tollgate":              plain([]byte("tollgate: statically-linked-binary\n")),

		doc + "copyright":      plain(source("LICENSE")),
		doc + "CHANGELOG.md":   plain(source("CHANGELOG.md")),
		doc + "changelog.gz":   plain(gzipped(changes, gzip.BestCompression)),
		doc + "THIRD-PARTY.gz": plain(gzipped(notices, gzip.BestCompression)),
	}
	var sums []byte
	var kibibytes int
	for _, name := range data.names() {
		if kibibytes += len(data[name].content)/1024 + 1; name != config {
			sums = fmt.Appendf(sums, "%x  %s\n", md5.Sum(data[name].content), name)
		}
	}
	controls := tree{
		"control": plain(fmt.Appendf(nil, control, version, arch, c.committer, kibibytes)), "md5sums": plain(sums), "conffiles": plain([]byte("/" + config + "\n")),
	}
	for _, script := range []string{"postinst", "prerm", "postrm"} {
		controls[script] = executable(source("packaging/debian/" + script + ".sh"))
	}
	archive := []byte("!<arch>\n")
	add := func(name string, content []byte) {
		archive = fmt.Appendf(archive, "%-16s%-12d%-6d%-6d%-8s%-10d`\n%s%s", name, c.time.Unix(), 0, 0, "100644", len(content), content, "\n"[:len(content)%2])
	}
	add("debian-binary", []byte("2.0\n"))
	add("control.tar.gz", controls.tarGz("./", c.time))
	add("data.tar.gz", data.tarGz("./", c.time))
	return archive
}
