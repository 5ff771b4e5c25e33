package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"testing"
	"time"
)

// CI unpacks the other formats, as part of this machine's release.
func TestAZipHoldsItsFilesAndIsAlwaysTheSame(t *testing.T) {
	files, at := tree{"tollgate.exe": executable([]byte("MZ")), "LICENSE": plain([]byte("MIT"))}.under("tollgate_1"), time.Unix(1e9, 0).UTC()
	archive := files.zip(at)
	for range 10 {
		if !bytes.Equal(files.zip(at), archive) {
			t.Fatal("two archives of the same files differ")
		}
	}
	content, err := fs.ReadFile(must(zip.NewReader(bytes.NewReader(archive), int64(len(archive)))), "tollgate_1/tollgate.exe")
	if err != nil || string(content) != "MZ" {
		t.Errorf("the binary is %q: %v", content, err)
	}
}
