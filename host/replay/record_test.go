package replay

import (
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/tollgate-mcp/tollgate/host/call"
)

// fill gives every field a value, so that one which is added and not coded fails the test.
func fill(t *rapid.T, v reflect.Value) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.UnixMicro(rapid.Int64Range(0, 1<<55).Draw(t, "time"))))
		return
	case call.Verdict:
		v.SetUint(rapid.Uint64Max(uint64(call.Allow)).Draw(t, "verdict"))
		return
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(rapid.Bool().Draw(t, "flag"))
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i))
		}
	case reflect.Slice:
		for i := range rapid.IntRange(0, 3).Draw(t, "length") {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			fill(t, v.Index(i))
		}
	default:
		v.SetString(rapid.OneOf(rapid.SampledFrom([]string{"", "a", "\xff\x00"}), rapid.String()).Draw(t, "text"))
	}
}

func TestABatchReadsBackAsItWasWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var w batchWriter
		var written, read []Record
		fill(t, reflect.ValueOf(&written).Elem())
		for i := range written {
			written[i].code(&w)
		}
		if err := readBatch(w.bytes, func(r *Record) { read = append(read, *r) }); err != nil || !reflect.DeepEqual(read, written) {
			t.Fatalf("read %+v (%v), want %+v", read, err, written)
		}
	})
}

func FuzzReadBatch(f *testing.F) {
	var w batchWriter
	(&Record{ID: "id", Arguments: "{}", Scopes: []string{"a", "a"}, Facts: []Fact{{"path", "a", "{}"}}}).code(&w)
	f.Add(w.bytes)
	f.Add(w.bytes[:len(w.bytes)-1])
	f.Fuzz(func(t *testing.T, batch []byte) {
		_ = readBatch(batch, func(r *Record) { // it may be refused, but what is read must be written again alike
			var w batchWriter
			r.code(&w)
			if err := readBatch(w.bytes, func(again *Record) {
				if !reflect.DeepEqual(again, r) {
					t.Fatalf("read %+v, want %+v", again, r)
				}
			}); err != nil {
				t.Fatal(err)
			}
		})
	})
}
