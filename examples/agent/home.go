package main

import (
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/lockedfile"

	"github.com/tollgate-mcp/tollgate/host"
)

var (
	//go:embed config/tollgate.toml
	firstConfig string
	// secondOpinion ends in the header of its provider's table.
	//go:embed config/second-opinion.toml
	secondOpinion string
)

const jevSettings = "api = \"jev\"\nkey = \"${JEV_API_KEY}\"\n"

// A home is the folder of the config and the audit log. The program only ever adds to the config, which is the user's to edit.
type home string

func (h home) config() string { return filepath.Join(string(h), "tollgate.toml") }

// add appends text to the config, if that is empty or lacks the mark. It takes a lock, since clients may start the program side by side.
func (h home) add(mark, text string) (added bool, err error) {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return false, err
	}
	file, err := lockedfile.OpenFile(h.config(), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return false, err
	}
	old, err := io.ReadAll(file)
	narrow := strings.ReplaceAll(string(old), "\x00", "") // the mark is found in UTF-16 too
	if added = err == nil && (len(old) == 0 || !strings.Contains(narrow, mark)); added && len(narrow) < len(old) {
		err = fmt.Errorf("%s is not UTF-8, so nothing can be added to it: save it as UTF-8", h.config())
	} else if added {
		_, err = file.WriteString(text)
	}
	return added, errors.Join(err, file.Close())
}

// furnish writes the first config. With a key, JEV joins the control of the loop.
func (h home) furnish(withJEV bool) error {
	_, err := h.add("", firstConfig)
	if err == nil && withJEV {
		_, err = h.add("[providers.jev]", secondOpinion+jevSettings)
	}
	return err
}

// addTokens gives the HTTP routes a principal and a reviewer, once. The config keeps only their hashes.
func (h home) addTokens(show io.Writer) error {
	execution, executionSum := host.NewToken()
	approval, approvalSum := host.NewToken()
	added, err := h.add("token_sha256", fmt.Sprintf("\n[principals.api]\ntoken_sha256 = %q\n\n[reviewers.approver]\ntoken_sha256 = %q\n", executionSum, approvalSum))
	if added && err == nil {
		fmt.Fprintf(show, "These are shown once. Give an agent only the first.\n  execution token: %s\n  approval token:  %s\n", execution, approval)
	}
	return err
}
