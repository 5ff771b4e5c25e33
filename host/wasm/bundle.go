package wasm

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"path"
)

const maxUnpacked = 64 << 20

// Unbundle returns the module and the data in an archive from `opa build`. Any other file is its own module.
func Unbundle(file []byte) (module, data []byte, err error) {
	if !bytes.HasPrefix(file, []byte("\x1f\x8b")) {
		return file, nil, nil
	}
	files, err := readBundle(file)
	if err != nil {
		return nil, nil, fmt.Errorf("the bundle cannot be used (%w): make it with `opa build -t wasm -e PACKAGE/RULE`", err)
	}
	return files["/policy.wasm"], files["/data.json"], nil
}

func readBundle(file []byte) (map[string][]byte, error) {
	zipped, err := gzip.NewReader(bytes.NewReader(file))
	if err != nil {
		return nil, err
	}
	errTooLarge := fmt.Errorf("it unpacks to more than %d MiB", maxUnpacked>>20)
	unzipped, err := io.ReadAll(io.LimitReader(zipped, maxUnpacked+1))
	if err != nil {
		return nil, err
	} else if len(unzipped) > maxUnpacked {
		return nil, errTooLarge
	}
	files := map[string][]byte{}
	for archive := tar.NewReader(bytes.NewReader(unzipped)); ; {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF) && files["/policy.wasm"] == nil:
			return nil, errors.New("it holds no policy.wasm")
		case errors.Is(err, io.EOF):
			return files, nil
		case err != nil && !errors.Is(err, tar.ErrInsecurePath): // opa's names start with /, and nothing is written
			return nil, err
		case header.Size > maxUnpacked: // a sparse file
			return nil, errTooLarge
		}
		name := path.Join("/", header.Name)
		switch path.Base(name) {
		case "policy.wasm", "data.json", "data.yaml", "data.yml":
			// To skip data would be to judge without it.
			if name != "/policy.wasm" && name != "/data.json" || files[name] != nil {
				return nil, fmt.Errorf("it holds %.100q, and only one /policy.wasm and one /data.json are read", name)
			}
			if files[name], err = io.ReadAll(archive); err != nil {
				return nil, err
			}
		}
	}
}
