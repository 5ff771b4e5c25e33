package config

import (
	"fmt"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/tollgate-mcp/tollgate/host/call"
	"github.com/tollgate-mcp/tollgate/host/tomlfile"
)

// The ways in which a provider is reached.
const (
	JEV      = "jev"
	OpenAI   = "openai"
	Embedded = "embedded" // the Go program that embeds the gateway supplies it
)

const (
	defaultThreshold       = 0.5
	defaultProviderTimeout = 30 * time.Second
	defaultAnalystTimeout  = 12 * time.Second
)

// An Endpoint is a model's. Its URL and Key are secrets.
type Endpoint struct {
	URL, Model, Key string
	Timeout         time.Duration
	Unset           tomlfile.Errors // the variables that are missing, without which the model cannot be asked
}

// A Provider advises on the calls that a rule allows.
type Provider struct {
	Name, API string
	At        Position
	Threshold float64
	Endpoint
}

type endpointTable struct {
	URL     text                          `toml:"url"`
	Model   text                          `toml:"model"`
	Key     text                          `toml:"key"`
	Timeout tomlfile.Field[time.Duration] `toml:"timeout"`
}

type providerTable struct {
	API       text                    `toml:"api"`
	Threshold tomlfile.Field[float64] `toml:"threshold"`
	endpointTable
}

func (l *loader) setModels(file *fileTable) {
	l.providers = map[string]*Provider{}
	for _, entry := range file.Providers {
		l.checkName("provider", entry.Name, entry.At)
		p := &Provider{Name: entry.Name, At: entry.At, Threshold: defaultThreshold}
		if l.providers[p.Name] = p; !entry.Faulty {
			l.setProvider(p, entry.Value)
		}
	}
	if t := file.Analyst; t.Usable() {
		l.needChat("the analyst", t.At, t.Value.URL, t.Value.Model)
		l.Analyst = new(l.endpoint(t.Value, defaultAnalystTimeout))
	}
}

func (l *loader) setProvider(p *Provider, t providerTable) {
	switch p.API = t.API.Value; {
	case t.API.Faulty:
	case !t.API.IsSet():
		l.errs.Addf(p.At, `the provider %q does not say how it is reached: add api = "jev", "openai" or "embedded"`, p.Name)
	case !l.errs.OneOf("api", t.API, JEV, OpenAI, Embedded):
	case p.API == JEV && !t.Key.IsSet():
		t.Key = text{Value: "${JEV_API_KEY}", At: p.At}
	case p.API == OpenAI:
		l.needChat(fmt.Sprintf("the provider %q", p.Name), p.At, t.URL, t.Model)
	case p.API == Embedded && (t.URL.IsSet() || t.Model.IsSet() || t.Key.IsSet()):
		l.errs.Addf(p.At, "an embedded provider has no use for a url, model or key: remove them")
	}
	if t.Threshold.IsSet() {
		if p.Threshold = t.Threshold.Value; !(p.Threshold >= 0 && p.Threshold <= 1) {
			l.errs.Addf(t.Threshold.At, "a threshold is a confidence: give a number from 0 to 1, such as 0.5")
		}
	}
	p.Endpoint = l.endpoint(t.endpointTable, defaultProviderTimeout)
}

func (l *loader) needChat(who string, at Position, address, model text) {
	if address.Value == "" && !address.Faulty || model.Value == "" && !model.Faulty {
		l.errs.Addf(at, `%s needs the base URL of a chat endpoint and a model: add url = "https://HOST/v1" and model = "NAME"`, who)
	}
}

// endpoint quotes neither the URL nor the key.
func (l *loader) endpoint(t endpointTable, timeout time.Duration) Endpoint {
	x := l.expander()
	e := Endpoint{URL: x.secureURL("url", t.URL), Timeout: l.lengthOfTime(t.Timeout, timeout)}
	e.Model, e.Key = x.variables(t.Model, false), strings.TrimSpace(x.variables(t.Key, false))
	if t.Key.Usable() && (e.Key == "" || !httpguts.ValidHeaderFieldValue(e.Key)) {
		x.unset.Addf(t.Key.At, "the key is blank or has a control character in it: give the key alone")
	}

	e.Unset = x.unset
	return e
}

// useProvider refuses a rule whose provider could never be asked, or would have nothing to look at.
func (l *loader) useProvider(r *Rule, t ruleTable) {
	if !t.Provider.Usable() {
		return
	}
	if len(l.providers) == 0 {
		l.errs.Addf(t.Provider.At, "there is no provider %q: add a table [providers.%s]", t.Provider.Value, t.Provider.Value)
		return
	}
	switch r.Provider, _ = lookUp(l, "provider", t.Provider, l.providers); {
	case r.Provider == nil:
	case !t.Projection.IsSet() && !t.Projection.Faulty:
		l.errs.Addf(t.Provider.At, `a provider sees only the rule's projection, and this rule has none: add one, such as `+
			`projection = { plugin = "std/pick", settings = { keep = ["/path"] } }`)
	case t.Decision.IsSet() && r.Decision < call.Allow:
		l.errs.Addf(t.Provider.At, `a provider is asked only about calls that the rules allow: write decision = "allow" or "pass", or remove provider`)
	case !r.OnCall:
		l.errs.Addf(t.Provider.At, `a provider advises on calls, and this rule only screens results: add "call" to on, or remove provider`)
	}
}

// meaning leaves out the key and the timeout, which change no answer.
func (p *Provider) meaning() []string {
	if p == nil {
		return nil
	}
	return []string{p.Name, p.API, p.URL, p.Model, fmt.Sprint(p.Threshold)}
}
