package telemetry

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestAnExportHasItsHeadersAndIsRetriedOnlyWhenOTLPAllows(t *testing.T) {
	t.Setenv("OTEL_EXPORTER_OTLP_HEADERS", " Authorization = Basic%20a+b== ,x-team=a%2Cb,\r\n")
	for status, wantTries := range map[int]int64{200: 1, 400: 1, 307: 1, 500: 1, 429: 4, 503: 4} {
		var tries atomic.Int64
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			if tries.Add(1); req.Header.Get("Authorization") != "Basic a+b==" || req.Header.Get("X-Team") != "a,b" || req.URL.Path != "/hush" {
				t.Errorf("%s came with %v", req.URL, req.Header)
			}
			w.Header().Set("Retry-After", "0")
			w.Header().Set("Location", "/elsewhere")
			http.Error(w, "hush", status)
		}))
		defer server.Close()
		r, err := newReceiver(server.URL + "/hush")
		if err == nil {
			err = r.UploadTraces(t.Context(), nil)
		}
		if (err == nil) != (status == 200) || err != nil && strings.Contains(err.Error(), "hush") || tries.Load() != wantTries {
			t.Errorf("status %d: %d tries, and the error %v", status, tries.Load(), err)
		}
	}
}

func FuzzHeaders(f *testing.F) {
	for _, seed := range []string{"a=b", "a: b", "a=%0d%0ab: c", "=,", "a=%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		header, _ := parseHeaders(list)
		for name, values := range header {
			if name == "" || strings.ContainsAny(name+strings.Join(values, ""), "\r\n\x00") {
				t.Errorf("%q gave the header %q: %q", list, name, values)
			}
		}
	})
}
