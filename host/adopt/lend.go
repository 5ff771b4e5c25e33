package adopt

import (
	"os"
	"slices"
	"strings"

	"github.com/tollgate-mcp/tollgate/host/config"
)

// A Loan is a variable that a client hands to the gateway, with the value that its entry gives.
type Loan struct{ Name, Value, File string }

// Loans returns the variables that cfg's servers lack here, as far as their clients' entries tell them.
// It reads only the files that the config protects, which the user has adopted, and never those of the working directory.
func Loans(cfg *config.Config) (loans []Loan) {
	if !slices.ContainsFunc(cfg.Servers, func(s *config.Server) bool { return s.Err != nil }) {
		return nil
	}
	own, err := readOwnConfig(cfg.Path)
	if err != nil {
		return nil // then init did not write it
	}
	for _, path := range cfg.Protect {
		from := placeOf(path)
		_, doc, err := from.read()
		if err != nil {
			continue // not all that is protected is a client's config
		}
		for _, e := range doc.entries() {
			name, file := e.served()
			t, err := translate(from, e)
			if err != nil || !sameFile(file, cfg.Path) {
				continue
			}
			for _, ref := range reference.FindAllString(strings.Join(own.Servers[name].lines(), "\n"), -1) {
				variable := ref[2 : len(ref)-1]
				_, set := os.LookupEnv(variable)
				if value, known := t.value(variable); known && !set && !slices.ContainsFunc(loans, func(l Loan) bool { return l.Name == variable }) {
					loans = append(loans, Loan{variable, value, path})
				}
			}
		}
	}
	return loans
}

// value returns what a gated entry puts in a variable, unless only the client can tell. Such a text is one reference, or has none.
func (t *translation) value(variable string) (value string, known bool) {
	text, listed := t.Env[variable]
	if reference.MatchString(text) {
		value, known = t.known[strings.Trim(text, "${}")]
		return value, known
	}
	return text, listed
}
