// Package wire is what the load generator and the echo server agree on. They share the cores with what is measured,
// so neither parses a call's text: it stands between two marks, and only the envelope around it is parsed.
package wire

import "bytes"

// The echo server's tools. Only ReadTool is marked read-only.
const (
	ReadTool  = "read_file"
	WriteTool = "write_file"
)

// Begin and End enclose the body of a text.
const (
	Begin = "BEGIN:"
	End   = ":END"
)

// AskedSuffix, after the name of an echo server's file of tools, names a file that grows by a byte with each list.
const AskedSuffix = ".asked"

// BufferBytes bounds a line.
const BufferBytes = 12 << 20

// Cut returns the body in a line, and appends the rest to envelope, marks included.
func Cut(envelope, line []byte) (rest, body []byte) {
	start := bytes.Index(line, []byte(Begin))
	if start < 0 {
		return append(envelope, line...), nil
	}
	start += len(Begin)
	end := max(start, bytes.LastIndex(line, []byte(End)))
	return append(append(envelope, line[:start]...), line[end:]...), line[start:end]
}
