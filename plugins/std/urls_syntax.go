package main

import (
	"net/netip"
	"strconv"
	"strings"
)

// This file reads only the part of URL syntax on which all parsers agree. A library would pick one reading of the rest.

const lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"

// An origin is where a URL leads. The port is "" if it names none.
type origin struct {
	scheme string
	host   urlHost
	port   string
}

type urlHost struct {
	text    string     // in one spelling: lower case, no final dot, IPv6 at its shortest and in brackets
	address netip.Addr // zero for a name
}

// parseURL returns a URL's origin, or else the cause for doubt and its remedy.
func parseURL(text string) (to origin, problem string) {
	scheme, rest, found := strings.Cut(text, "://")
	if !found || len(scheme) > 32 {
		return to, "is not a full URL: start it with a scheme, such as https://"
	}
	if !isAll(text, visibleChars) {
		return to, "holds a space or a control character, which parsers read in different ways: remove it, or write %20 for a space"
	}
	authority, _, _ := strings.Cut(rest, "/")
	if strings.IndexByte(authority, '@') >= 0 || strings.IndexByte(authority, '\\') >= 0 {
		return to, `has @ or \ before its path, so parsers may find different hosts: send no user name, and put a / after the host`
	}
	authority, _, _ = strings.Cut(authority, "?")
	authority, _, _ = strings.Cut(authority, "#")
	name, port, ok := cutPort(authority)
	if !ok || port != "" && !isPort(port) {
		return to, "has a port that is not a plain number from 1 to 65535: correct it, or leave it out"
	}
	to.scheme, to.port = lowerASCII(scheme), port
	to.host, problem = parseHost(name)
	return to, problem
}

func cutPort(authority string) (host, port string, ok bool) {
	colon := strings.LastIndexByte(authority, ':')
	if colon < 0 || strings.HasSuffix(authority, "]") {
		return authority, "", true
	}
	return authority[:colon], authority[colon+1:], colon+1 < len(authority)
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil && text[0] != '0'
}

func parseHost(text string) (host urlHost, problem string) {
	const (
		longest = 254
		oddName = "has a host that parsers read in different ways: use only ASCII letters, digits, - and _ between single dots, and xn-- for other names"
		oddIP   = "has an address that parsers read in different ways: write four plain decimal numbers, or IPv6 in brackets with no zone"
	)
	if text == "" || len(text) > longest {
		return host, "has no host, or one that is too long: put its name straight after ://"
	}
	if text[0] == '[' {
		inner, closed := strings.CutSuffix(text[1:], "]")
		address, err := netip.ParseAddr(inner)
		if err != nil || !closed || !address.Is6() || address.Zone() != "" {
			return host, oddIP
		}
		return urlHost{"[" + address.String() + "]", address}, ""
	}
	name, start := lowerASCII(strings.TrimSuffix(text, ".")), 0
	for i := 0; i <= len(name); i++ {
		switch {
		case i == len(name) || name[i] == '.':
			// Some parsers decode xn--localhost- to localhost.
			if i == start || name[i-1] == '-' && strings.HasPrefix(name[start:i], "xn--") {
				return host, oddName
			}
			if i < len(name) {
				start = i + 1
			}
		case name[i]-'a' < 26, name[i]-'0' < 10, name[i] == '-', name[i] == '_':
		default:
			return host, oddName
		}
	}
	// No top-level domain starts with a digit. Browsers and inet_aton take 127.1, 0x7f000001 and 0177.0.0.1 for addresses.
	if name[start]-'0' < 10 {
		address, err := netip.ParseAddr(text)
		if err != nil {
			return host, oddIP
		}
		return urlHost{text, address}, ""
	}
	return urlHost{text: name}, ""
}
