// Package config reads and checks tollgate's configuration.
//
// A config that loads has no key that is ignored and no name that refers to nothing, and nothing left out of it
// means allow. Errors are [*tomlfile.Error] values, and never hold the value of an environment variable.
package config

import (
	"path/filepath"
	"time"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/passkey"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// A Position is a line of the config.
type Position = tomlfile.Position

const defaultHold = 45 * time.Second

// A Config is a checked config file. All of its paths are absolute.
type Config struct {
	Storage
	Path, Dir   string
	Default     call.Verdict  // when no rule speaks
	Cache       string        // the folder of compiled plugins
	Hold        time.Duration // how long a call waits for a person
	Elicit      bool          // the prompt of the client on stdio may approve
	Servers     []*Server     // in file order
	Rules       []*Rule       // in file order
	Elsewhere   []*Rule       // those that Only left to the gateways of other servers
	Reviewers   []Reviewer
	RoleGroups  map[string][]string // the issuer's groups whose members hold each role
	Principals  map[string]Principal
	Notify      []Recipient
	Audit       Audit
	Cases       string    // a test file whose cases the console offers, if any
	Analyst     *Endpoint // nil if the notes on a request are rule-based
	Anonymous   bool      // a caller on loopback needs no token
	HTTP        HTTP
	Replay      Replay
	OIDC        *OIDC    // nil if there is no issuer
	TrustedKeys []string // if there are any, each module needs a signature from one
	Protect     []string // more files and folders that no agent may reach
	Stored      Stored

	plugins       map[string]*declaredPlugin
	providers     map[string]*Provider
	advertised    *[]string // the scopes under [oidc], if it lists any
	ownerPasskeys []passkey.Key
}

type (
	text  = tomlfile.Field[string]
	texts = tomlfile.Field[[]text]
)

type fileTable struct {
	Default  text  `toml:"default"`
	State    text  `toml:"state"`
	Database text  `toml:"database"`
	KeyFile  text  `toml:"key_file"`
	Key      text  `toml:"key"`
	Protect  texts `toml:"protect"`
	Review   struct {
		Hold   time.Duration `toml:"hold"`
		Elicit bool          `toml:"elicit"`

		OwnerPasskeys texts `toml:"owner_passkeys"`
	} `toml:"review"`
	Servers     tomlfile.Table[serverTable]    `toml:"servers"`
	Rules       []tomlfile.Field[ruleTable]    `toml:"rules"`
	Plugins     tomlfile.Table[pluginTable]    `toml:"plugins"`
	Reviewers   tomlfile.Table[reviewerTable]  `toml:"reviewers"`
	Roles       tomlfile.Table[roleTable]      `toml:"roles"`
	Principals  tomlfile.Table[principalTable] `toml:"principals"`
	Notify      []tomlfile.Field[notifyTable]  `toml:"notify"`
	Providers   tomlfile.Table[providerTable]  `toml:"providers"`
	Analyst     tomlfile.Field[endpointTable]  `toml:"analyst"`
	Cases       text                           `toml:"cases"`
	Audit       auditTable                     `toml:"audit"`
	Anonymous   tomlfile.Field[bool]           `toml:"anonymous"`
	HTTP        tomlfile.Field[httpTable]      `toml:"http"`
	OIDC        tomlfile.Field[oidcTable]      `toml:"oidc"`
	Replay      tomlfile.Field[replayTable]    `toml:"replay"`
	TrustedKeys texts                          `toml:"trusted_keys"`
	Stored      storedTable                    `toml:"stored"`
}

// A loader builds a Config and collects every fault on the way.
type loader struct {
	*Config
	errs   tomlfile.Errors
	source *Source // set while it reads a stored policy

	servers   map[string]bool   // what a rule's servers may name
	callers   map[string]bool   // what a rule's principals may name
	holders   map[string]int    // how many reviewers hold each role
	tokens    map[string]string // who has each token
	ruleLines map[string]int    // by rule name
	enrolled  []passkey.Key
}

// Load reads and checks the config at path, and reports all of its faults at once.
//
// A variable that a server or rule needs may be unset, since a reviewer's shell lacks the servers' secrets.
// Whoever uses a server or rule must first check [Server.Err] or [Rule.Err].
func Load(path string) (*Config, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, Position{File: path}.Errorf("cannot find the working directory (%w): give the config's full path", err)
	}
	root, err := tomlfile.Read(path)
	if err != nil {
		return nil, err
	}
	l := &loader{
		Config: &Config{
			Path: absolute, Dir: filepath.Dir(absolute), Default: call.Deny,
			Principals: map[string]Principal{}, plugins: map[string]*declaredPlugin{},
		},
		servers: map[string]bool{}, callers: map[string]bool{call.LocalPrincipal: true},
		holders: map[string]int{}, tokens: map[string]string{}, ruleLines: map[string]int{},
	}
	var file fileTable
	file.Review.Hold = defaultHold
	root.Decode(&file, &l.errs)

	l.Hold, l.Elicit = file.Review.Hold, file.Review.Elicit
	l.trustKeys(file.TrustedKeys)
	if file.Default.Usable() {
		l.Default = l.verdict(file.Default)
	}
	l.placeFolders(file.State)
	l.placeStore(&file)
	l.setHTTP(&file)
	l.protect(file.Protect)
	l.setAudit(file.Audit)
	l.setReplay(file.Replay)
	for _, entry := range file.Servers {
		l.addServer(entry, len(file.Servers) == 1)
	}
	l.addTools(file.Servers)
	for _, entry := range file.Plugins {
		l.addPlugin(entry)
	}
	l.setModels(&file)
	if file.Cases.Usable() {
		l.Cases = l.expander().path(file.Cases)
	}
	l.setRoles(file.Roles)
	for _, entry := range file.Reviewers {
		l.addReviewer(entry)
	}
	l.setOwnerPasskeys(file.Review.OwnerPasskeys)
	for _, entry := range file.Principals {
		l.addPrincipal(entry)
	}
	for _, entry := range file.Notify {
		l.addRecipient(entry)
	}
	l.setStored(file.Stored)
	for i, rule := range file.Rules {
		l.addRule(i+1, rule)
	}
	if err := l.errs.Err(); err != nil {
		return nil, err
	}
	return l.Config, nil
}
