// Package uri gives a resource's URI the one spelling that rules are matched against.
// Spellings that a server could take for the same resource get the same name; one that servers
// would take for different resources is refused.
package uri

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const maxBytes = 16 << 10

// parts is the expression of RFC 3986, appendix B. Unlike url.Parse, it also splits patterns and templates.
var parts = regexp.MustCompile(`(?s)^(?:([A-Za-z][A-Za-z0-9+.-]*):)?(//[^/?#]*)?([^?#]*)(\?[^#]*)?`)

var defaultPorts = map[string]string{"http": ":80", "ws": ":80", "https": ":443", "wss": ":443", "ftp": ":21"}

// Normalize returns the name by which rules know a URI, and the form to send for it, which names the same resource.
//
// The name has its scheme and host in lower case, its escapes decoded, and no user, default port, query,
// fragment, dot segment, doubled slash or slash after the last segment. The form to send loses only its fragment and dot segments.
func Normalize(text string) (name, send string, err error) {
	if len(text) > maxBytes {
		return "", "", fmt.Errorf("the URI is over the limit of %d KiB", maxBytes>>10)
	}
	match := parts.FindStringSubmatch(text)
	scheme, authority, path, query := strings.ToLower(match[1]), match[2], removeDots(match[3]), match[4]
	host, decodedPath := strings.ToLower(decode(authority[strings.LastIndexAny(authority, "/@")+1:])), decode(path)
	_, web := defaultPorts[scheme]
	switch all := decode(text); {
	case text == "" || text != strings.TrimSpace(text) || !utf8.ValidString(all) || strings.ContainsFunc(decode(authority)+decodedPath+query, unicode.IsControl):
		return "", "", errors.New("the URI is empty, or has a control character, invalid text or space around it: send it as the server lists it")
	case strings.ContainsAny(host, `/\`) || strings.Contains(authority, `\`) || (web || scheme == "file") && strings.Contains(decodedPath, `\`),
		authority == "" && strings.HasPrefix(path, "//"), web && host == "", scheme == "file" && authority == "" && !strings.HasPrefix(path, "/"),
		hasDots(host), hasDots(decodedPath), hasDots(decode(decodedPath)):
		return "", "", errors.New(`servers differ on where this URI leads: write it in full, with "/" and without ".."`)
	}
	if host = strings.TrimSuffix(strings.TrimSuffix(host, defaultPorts[scheme]), "."); scheme == "file" && host == "localhost" {
		host = ""
	}
	if scheme != "" {
		name, send = scheme+":", match[1]+":"
	}
	if authority != "" || scheme == "file" {
		name += "//" + host
	}
	if decodedPath = strings.TrimRight(decodedPath, "/"); decodedPath == "" && (web || path != "") {
		decodedPath = "/"
	}
	return name + doubledSlashes.ReplaceAllString(decodedPath, "/"), send + authority + path + query, nil
}

var doubledSlashes = regexp.MustCompile(`//+`)

var escape = regexp.MustCompile(`%[0-9A-Fa-f]{2}`)

// decode leaves a "%" that starts no escape, as browsers do.
func decode(text string) string {
	return escape.ReplaceAllStringFunc(text, func(one string) string {
		decoded, _ := url.PathUnescape(one) // the expression has checked it
		return decoded
	})
}

// removeDots resolves the dot segments of an absolute path, however they are escaped.
func removeDots(path string) string {
	if !strings.HasPrefix(path, "/") {
		return path
	}
	segments := strings.Split(path[1:], "/")
	var kept []string
	for i, segment := range segments {
		switch decode(segment) {
		case "..":
			kept = kept[:max(0, len(kept)-1)]
			fallthrough
		case ".":
			if i == len(segments)-1 {
				kept = append(kept, "")
			}
		default:
			kept = append(kept, segment)
		}
	}
	return "/" + strings.Join(kept, "/")
}

func hasDots(path string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' }),
		func(segment string) bool { return segment == "." || segment == ".." })
}
