package tomlfile

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Field is a decoded value with its place in the file.
type Field[T any] struct {
	Value T
	At    Position
	// Faulty means that an error was reported for this value or a part of it, so further checks would mislead.
	Faulty bool
}

// IsSet reports whether the file has the key.
func (f Field[T]) IsSet() bool { return f.At.Line > 0 }

// Usable reports whether the file has the key, with a value that could be read.
func (f Field[T]) Usable() bool { return f.IsSet() && !f.Faulty }

// An Entry is one member of a [Table].
type Entry[T any] struct {
	Name string
	Field[T]
}

// A Table holds keys that the author chooses, in file order.
type Table[T any] []Entry[T]

// A holder is a type of this package that decodes itself.
type holder interface {
	decode(v *Value, name string, errs *Errors) bool
}

func (f *Field[T]) decode(v *Value, name string, errs *Errors) bool {
	f.At, f.Faulty = v.At, !decode(v, name, reflect.ValueOf(&f.Value).Elem(), errs)
	return !f.Faulty
}

func (t *Table[T]) decode(v *Value, name string, errs *Errors) bool {
	if !v.is(kindTable, name, errs) {
		return false
	}
	*t = make(Table[T], len(v.keys))
	ok := true
	for i, key := range v.keys {
		(*t)[i].Name = key
		ok = (*t)[i].decode(v.members[key], strconv.Quote(key), errs) && ok
	}
	return ok
}

// Decode stores v in the struct that dst points to, and adds each fault to errs.
//
// Struct fields are matched by their `toml` tags. They may be a string, bool, int, uint64, float64, time.Duration,
// *Value (any value, as it is), [Field], [Table], or a slice or struct of these.
func (v *Value) Decode(dst any, errs *Errors) {
	decode(v, "the file", reflect.ValueOf(dst).Elem(), errs)
}

func decode(v *Value, name string, dst reflect.Value, errs *Errors) bool {
	switch dst := dst.Addr().Interface().(type) {
	case holder:
		return dst.decode(v, name, errs)
	case **Value:
		*dst = v
		return true
	case *string:
		*dst = v.text
		return v.is(kindString, name, errs)
	case *bool:
		*dst = v.text == "true"
		return v.is(kindBool, name, errs)
	case *int:
		return v.is(kindInteger, name, errs) && scanNumber(v, name, dst, errs)
	case *uint64:
		return v.is(kindInteger, name, errs) && scanNumber(v, name, dst, errs)
	case *float64:
		return (v.kind == kindInteger || v.is(kindDecimal, name, errs)) && scanNumber(v, name, dst, errs)
	case *time.Duration:
		var ok bool
		if *dst, ok = ParseDuration(v.text); !ok {
			errs.Addf(v.At, `%s is not a length of time: give a number and a unit (s, m, h or d) in quotes, such as "45s", "15m" or "24h"`, name)
		}
		return ok
	}
	switch dst.Kind() {
	case reflect.Slice:
		return v.is(kindList, name, errs) && decodeList(v, name, dst, errs)
	case reflect.Struct:
		return v.is(kindTable, name, errs) && decodeStruct(v, dst, errs)
	}
	panic("tomlfile: cannot decode into " + dst.Type().String())
}

func scanNumber(v *Value, name string, dst any, errs *Errors) bool {
	_, err := fmt.Sscan(v.text, dst)
	if err != nil {
		errs.Addf(v.At, "%s is out of range: give a number that is neither negative nor huge", name)
	}
	return err == nil
}

func decodeList(v *Value, name string, dst reflect.Value, errs *Errors) bool {
	dst.Set(reflect.MakeSlice(dst.Type(), len(v.items), len(v.items)))
	ok := true
	for i, item := range v.items {
		ok = decode(item, "an item of "+name, dst.Index(i), errs) && ok
	}
	return ok
}

func decodeStruct(v *Value, dst reflect.Value, errs *Errors) bool {
	fields := reflect.VisibleFields(dst.Type())
	ok := true
	for _, key := range v.keys {
		member := v.members[key]
		i := slices.IndexFunc(fields, func(f reflect.StructField) bool { return key != "" && f.Tag.Get("toml") == key })
		switch {
		case errs.Full():
			return false
		case i < 0:
			var known []string
			for _, f := range fields {
				if tag := f.Tag.Get("toml"); tag != "" {
					known = append(known, tag)
				}
			}
			errs.Addf(member.At, "unknown key %q: %s", key, Suggest(key, known))
			ok = false
		default:
			ok = decode(member, strconv.Quote(key), dst.FieldByIndex(fields[i].Index), errs) && ok
		}
	}
	return ok
}

// is reports whether v is of the wanted kind, and adds an error if not.
func (v *Value) is(want kind, name string, errs *Errors) bool {
	if v.kind == want {
		return true
	}
	remedy := "write " + string(want)
	switch {
	case want == kindList && v.kind == kindTable:
		remedy = "give its header double brackets, as in [[name]]"
	case want == kindList:
		remedy = "put it in square brackets"
	case want == kindTable && v.origin == header:
		remedy = "give its header single brackets, as in [name]"
	case want == kindTable:
		remedy = "write { key = value }"
	case want == kindString && v.kind != kindList && v.kind != kindTable:
		remedy = "put it in quotes"
	case v.kind == kindString:
		remedy += " with no quotes"
	}
	errs.Addf(v.At, "%s must be %s, not %s: %s", name, want, v.kind, remedy)
	return false
}

// Day is the unit "d": 24 hours, whatever the calendar does.
const Day = 24 * time.Hour

// ParseDuration reads a length of time that is not negative, which may be in whole days, such as "90d".
func ParseDuration(text string) (time.Duration, bool) {
	if number, inDays := strings.CutSuffix(text, "d"); inDays {
		days, err := strconv.ParseUint(number, 10, 32)
		return time.Duration(days) * Day, err == nil && days <= uint64(math.MaxInt64/Day)
	}
	length, err := time.ParseDuration(text)
	return length, err == nil && length >= 0
}
