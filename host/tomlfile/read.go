// Package tomlfile reads TOML files that people write, strictly.
//
// Nothing in a file is ignored or guessed at: a key matches only as spelled, a number keeps its exact value,
// and each fault is reported as "FILE:LINE: cause: remedy". Errors never quote a value, which may be a secret.
package tomlfile

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size in bytes of the largest file that is read.
const MaxSize = 1 << 20

// Read parses the file at path and returns its top-level table.
func Read(path string) (*Value, error) { return ReadUpTo(path, MaxSize) }

// ReadUpTo is [Read] with another limit on the size, in bytes.
func ReadUpTo(path string, limit int) (*Value, error) {
	data, err := readHead(path, limit)
	if err != nil {
		if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
			err = pathErr.Err
		}
		return nil, Position{File: path}.Errorf("cannot read the file: %w", err)
	}
	return parseUpTo(path, data, limit)
}

func readHead(path string, limit int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(limit)+1))
}

// Parse is [Read] for a file's content, which is UTF-8, or UTF-16 with a byte order mark.
func Parse(file string, data []byte) (*Value, error) { return parseUpTo(file, data, MaxSize) }

func parseUpTo(file string, data []byte, limit int) (*Value, error) {
	text, err := plainText(file, data, limit)
	if err != nil {
		return nil, err
	}
	return parse(file, text)
}

// Text returns a file's content as [Parse] reads it: in UTF-8, with no byte order mark, and with LF at the ends of lines.
func Text(file string, data []byte) ([]byte, error) { return plainText(file, data, MaxSize) }

func plainText(file string, data []byte, limit int) ([]byte, error) {
	if len(data) > limit {
		return nil, Position{File: file}.Errorf("the file is larger than %d MiB: make it shorter", limit>>20)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		return nil, Position{File: file}.Errorf("the file is binary, UTF-32, or UTF-16 with no byte order mark: save it as UTF-8")
	}
	// A multi-line string must mean the same whichever system saved the file.
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), nil
}
