package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"
)

// A tree is files by their paths. Its archives hold nothing of the machine or the moment that made them.
type tree map[string]file

type file struct {
	content []byte
	mode    fs.FileMode
}

func plain(content []byte) file      { return file{content, 0o644} }
func executable(content []byte) file { return file{content, 0o755} }

func (t tree) under(folder string) tree {
	moved := tree{}
	for name, f := range t {
		moved[folder+"/"+name] = f
	}
	return moved
}

func (t tree) names() []string { return slices.Sorted(maps.Keys(t)) }

// tarGz has an entry for each folder too, which dpkg needs.
func (t tree) tarGz(prefix string, at time.Time) []byte {
	all := maps.Clone(t)
	for name := range t {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			all[dir+"/"] = executable(nil)
		}
	}
	var out bytes.Buffer
	w := tar.NewWriter(&out)
	for _, name := range all.names() {
		f := all[name]
		must(0, w.WriteHeader(&tar.Header{
			Name: prefix + name, Mode: int64(f.mode), Size: int64(len(f.content)), ModTime: at, Uname: "root", Gname: "root", Format: tar.FormatGNU,
		}))
		must(w.Write(f.content))
	}
	must(0, w.Close())
	return gzipped(out.Bytes(), gzip.DefaultCompression)
}

func (t tree) zip(at time.Time) []byte {
	var out bytes.Buffer
	w := zip.NewWriter(&out)
	for _, name := range t.names() {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: at}
		header.SetMode(t[name].mode)
		must(must(w.CreateHeader(header)).Write(t[name].content))
	}
	must(0, w.Close())
	return out.Bytes()
}

func gzipped(content []byte, level int) []byte {
	var out bytes.Buffer
	w := must(gzip.NewWriterLevel(&out, level))
	must(w.Write(content))
	must(0, w.Close())
	return out.Bytes()
}

// must is for writing to memory, which only a bug makes fail.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
