// Echo is an MCP server on stdio whose tools answer with their argument "text".
// It has one goroutine and blocking pipes, and costs little more than a copy. Given a file, it lists the tools in that.
package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"log"
	"os"
	"runtime/debug"

	"github.com/tollgate-mcp/tollgate/cmd/bench/standin/wire"
	"github.com/tollgate-mcp/tollgate/host/jsontree"
)

const (
	schema = `"description":"Answers with the text.","inputSchema":{"type":"object",` +
		`"properties":{"path":{"type":"string"},"text":{"type":"string"}},"required":["path","text"]}`
	tools = `{"tools":[{"name":"` + wire.ReadTool + `",` + schema + `,"annotations":{"readOnlyHint":true}},` +
		`{"name":"` + wire.WriteTool + `",` + schema + `}]}`
	welcome = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"echo","version":"1"}}`
)

var list = func() []byte { return []byte(tools) }

func listFrom(file string) func() []byte {
	listed, readErr := os.ReadFile(file)
	asked, err := os.OpenFile(file+wire.AskedSuffix, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err := errors.Join(readErr, err); err != nil {
		log.Fatal(err)
	}
	return func() []byte {
		if _, err := asked.WriteString("."); err != nil {
			log.Fatal(err)
		}
		return listed
	}
}

func main() {
	debug.SetGCPercent(400)
	if len(os.Args) > 1 {
		list = listFrom(os.Args[1])
	}
	if err := serve(); !errors.Is(err, io.EOF) {
		log.Fatal(err)
	}
}

func serve() error {
	in, out := bufio.NewReaderSize(os.Stdin, wire.BufferBytes), bufio.NewWriterSize(os.Stdout, wire.BufferBytes)
	var envelope, body []byte
	for {
		line, err := in.ReadSlice('\n')
		if err != nil {
			return err
		}
		envelope, body = wire.Cut(envelope[:0], line)
		request, err := jsontree.Parse(envelope)
		if err != nil {
			return err
		}
		if request.Get("id").Exists() {
			answer(out, request, body)
		}
		// Answers share a write only while another whole request is at hand.
		if waiting, _ := in.Peek(in.Buffered()); bytes.IndexByte(waiting, '\n') < 0 {
			if err := out.Flush(); err != nil {
				return err
			}
		}
	}
}

// answer leaves write errors for Flush to report.
func answer(out *bufio.Writer, request jsontree.Value, body []byte) {
	line := append(append(out.AvailableBuffer(), `{"jsonrpc":"2.0","id":`...), request.Get("id").Raw()...)
	switch string(request.Get("method").Text()) {
	case "tools/call":
		text := request.Get("params", "arguments", "text").Raw()
		gap := max(0, bytes.Index(text, []byte(wire.End)))
		line = append(append(line, `,"result":{"content":[{"type":"text","text":`...), text[:gap]...)
		line = append(append(append(line, body...), text[gap:]...), `}]}`...)
	case "initialize":
		line = append(line, `,"result":`+welcome...)
	case "tools/list":
		line = append(append(line, `,"result":`...), list()...)
	case "ping":
		line = append(line, `,"result":{}`...)
	default:
		line = append(line, `,"error":{"code":-32601,"message":"no such method"}`...)
	}
	_, _ = out.Write(append(line, "}\n"...))
}
