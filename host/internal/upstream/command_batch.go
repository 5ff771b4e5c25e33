package upstream

import (
	"errors"
	"strings"
	"unicode/utf16"
)

// maxBatchLine is the longest line that cmd.exe takes, in UTF-16 units.
const maxBatchLine = 8191

// isBatch reports whether Windows would hand a program to cmd.exe. It ignores dots and spaces at the end of a name.
func isBatch(path string) bool {
	path = strings.ToLower(strings.TrimRight(path, ". "))
	return strings.HasSuffix(path, ".cmd") || strings.HasSuffix(path, ".bat")
}

// batchLine returns the command line on which cmd.exe runs a batch file, such as npx.cmd, and reads nothing in
// args as a command. The switches turn off AutoRun and "!", and turn on the substring syntax that batchQuote uses.
func batchLine(script string, args []string) (string, error) {
	words := []string{batchQuote(script)}
	for _, arg := range args {
		if arg == "" || strings.ContainsFunc(arg, needsQuotes) {
			arg = batchQuote(arg)
		}
		words = append(words, arg)
	}
	line := `cmd.exe /d /e:on /v:off /s /c "` + strings.Join(words, " ") + `"`
	switch {
	case strings.ContainsAny(line, "\r\n\x00\x1a"):
		return "", errors.New("a batch file cannot be given a line break, NUL or Ctrl-Z, so pass that value in `env`")
	case strings.Contains(script, `"`):
		return "", errors.New("a batch file's path cannot hold a quotation mark")
	case len(utf16.Encode([]rune(line))) > maxBatchLine:
		return "", errors.New("the arguments are too long for a batch file, so pass the long ones in `env`")
	}
	return line, nil
}

// needsQuotes is false only of characters known to be plain. Those stay bare for scripts that compare "%1".
func needsQuotes(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune(`@_-+.:/\`, r)
}

// batchQuote keeps all of text inside quotes, where & | < > ^ ( ) are plain, however often cmd.exe reads it.
func batchQuote(text string) string {
	out := []byte{'"'}
	backslashes := 0
	for _, c := range []byte(text) {
		switch c {
		case '"': // doubled, since cmd.exe would take \" for the end of the quotes
			out = append(out, strings.Repeat(`\`, backslashes)+`""`...)
		case '%': // nothing escapes it, but an empty piece of %cd% after it keeps it from starting a variable
			out = append(out, "%%cd:~,%"...)
		default:
			out = append(out, c)
		}
		if backslashes++; c != '\\' {
			backslashes = 0
		}
	}
	return string(out) + strings.Repeat(`\`, backslashes) + `"`
}
