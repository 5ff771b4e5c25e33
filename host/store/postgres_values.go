package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5/pgconn"
)

// The OIDs of PostgreSQL's types.
const (
	typeBool, typeBytes, typeName, typeInt8, typeInt4, typeText = 16, 17, 19, 20, 23, 25
)

var inBinary = []int16{1}

// parameters are a statement's arguments in PostgreSQL's binary format, typed by their Go types.
type parameters struct {
	types  []uint32
	values [][]byte
	size   int
}

func (p *parameters) set(args []any) error {
	p.types, p.values, p.size = p.types[:0], p.values[:0], 0
	for _, arg := range args {
		var kind uint32
		var value []byte
		switch arg := arg.(type) {
		case int64:
			kind, value = typeInt8, binary.BigEndian.AppendUint64(nil, uint64(arg))
		case string:
			kind, value = typeText, escape(arg)
		case []byte:
			kind, value = typeBytes, arg
		default:
			return fmt.Errorf("cannot store a %T", arg)
		}
		if value == nil {
			value = []byte{} // or it would be NULL
		}
		p.types, p.values, p.size = append(p.types, kind), append(p.values, value), p.size+len(value)
	}
	return nil
}

// PostgreSQL's text takes no NUL and only valid UTF-8, while names from agents and servers may hold anything.
// Such a byte, and the mark itself, is stored as the mark and the character whose number is the byte's plus 256.
const mark = '\x01'

func escape(text string) []byte {
	escaped := make([]byte, 0, len(text))
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r <= mark || r == utf8.RuneError && size == 1 {
			escaped = utf8.AppendRune(append(escaped, mark), 256+rune(text[0]))
		} else {
			escaped = append(escaped, text[:size]...)
		}
		text = text[size:]
	}
	return escaped
}

func unescape(escaped []byte) string {
	var text strings.Builder
	for {
		plain, rest, found := bytes.Cut(escaped, []byte{mark})
		if text.Write(plain); !found {
			return text.String()
		}
		r, size := utf8.DecodeRune(rest)
		text.WriteByte(byte(r))
		escaped = rest[size:]
	}
}

type postgresRow struct {
	columns [][]byte
	fields  []pgconn.FieldDescription
}

// check refuses what would be misread, such as the numeric that SUM gives.
func (r postgresRow) check() error {
	for _, field := range r.fields {
		if !slices.Contains([]uint32{typeBool, typeBytes, typeName, typeInt8, typeInt4, typeText}, field.DataTypeOID) {
			return fmt.Errorf("the column %q has a type that tollgate does not read", field.Name)
		}
	}
	return nil
}

func (r postgresRow) clone() postgresRow {
	kept := postgresRow{columns: make([][]byte, len(r.columns))}
	for i, value := range r.columns {
		kept.columns[i] = bytes.Clone(value)
	}
	return kept
}

func (r postgresRow) Int(column int) (n int64) {
	for i, b := range r.columns[column] {
		if n = n<<8 | int64(b); i == 0 {
			n = int64(int8(b))
		}
	}
	return n
}

func (r postgresRow) Text(column int) string  { return unescape(r.columns[column]) }
func (r postgresRow) Bytes(column int) []byte { return r.columns[column] }
