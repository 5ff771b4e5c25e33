package identity

import (
	"cmp"
	"fmt"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/tollgate-mcp/tollgate/host/config"
)

var claimCases = []struct{ claims, mediaType, nameClaim, groupsClaim, want string }{
	{claims: `{"sub":"a","scope":"x  y","groups":["g h"]}`, want: `oidc:a ["x" "y"] ["g h"]`},
	{claims: `{"sub":"a","scp":["x","y"],"groups":"g"}`, want: `oidc:a ["x" "y"] ["g"]`},
	{claims: `{"sub":"a","scp":"x y"}`, want: `oidc:a ["x" "y"] []`},
	{claims: `{"sub":"a","Scope":"x","SUB":"b"}`, want: `oidc:a [] []`},
	{claims: `{"sub":"a","realm":{"roles":["g"]}}`, groupsClaim: "realm.roles", want: `oidc:a [] ["g"]`},
	{claims: `{"sub":"a","https://a.test/groups":["g"]}`, groupsClaim: "https://a.test/groups", want: `oidc:a [] ["g"]`},
	{claims: `{"sub":"a","groups":["g",1]}`, want: "neither a string nor a list"},
	{claims: `{"sub":"a","_claim_names":{"groups":"src1"}}`, want: "left the groups out"},
	{claims: `{"sub":"a","hasgroups":true}`, want: "left the groups out"},

	{claims: `{"sub":"local"}`, want: "oidc:local [] []"},
	{claims: `{"sub":7}`, want: "is missing"},
	{claims: `{"sub":"a\nb"}`, want: "not a short line"},
	{claims: `{"sub":"` + strings.Repeat("a", 256) + `"}`, want: "not a short line"},
	{claims: `{"email":"a@a.test","email_verified":true}`, nameClaim: "email", want: "oidc:a@a.test"},
	{claims: `{"email":"a@a.test","email_verified":false}`, nameClaim: "email", want: "names nobody"},
	{claims: `{"email":"a@a.test"}`, nameClaim: "email", want: "names nobody"},

	{claims: `{"sub":"a","nonce":"n"}`, want: "ID token"},
	{claims: `{"sub":"a","at_hash":"h"}`, mediaType: "JWT", want: "ID token"},
	{claims: `{"sub":"a","azp":"gate"}`, want: "ID token"},
	{claims: `{"sub":"a","typ":"ID"}`, want: "ID token"},
	{claims: `{"sub":"a","token_use":"id"}`, want: "ID token"},
	{claims: `{"sub":"a"}`, mediaType: "logout+jwt", want: "some other kind"},
	{claims: `{"sub":"a","azp":"gate"}`, mediaType: "application/AT+JWT", want: "oidc:a"},
	{claims: `{"sub":"a","typ":"Bearer","nonce":"n"}`, want: "oidc:a"},
	{claims: `{"sub":"a","cnf":{"jkt":"k"}}`, want: "bound to a key"},
}

func TestClaims(t *testing.T) {
	for _, c := range claimCases {
		var all claims
		if err := json.Unmarshal([]byte(c.claims), &all); err != nil {
			t.Fatal(err)
		}
		caller, err := all.caller(c.mediaType, config.OIDC{Audience: "gate", NameClaim: cmp.Or(c.nameClaim, "sub"), GroupsClaim: cmp.Or(c.groupsClaim, "groups")})
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprintf("%s %q %q", caller.Principal, caller.Scopes, caller.Groups)
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s gives %s, and not %s", c.claims, got, c.want)
		}
	}
}

func FuzzClaims(f *testing.F) {
	for _, c := range claimCases {
		f.Add(c.claims, cmp.Or(c.groupsClaim, "groups"))
	}
	f.Fuzz(func(t *testing.T, text, groupsClaim string) {
		var all claims
		if json.Unmarshal([]byte(text), &all) != nil {
			return
		}
		caller, err := all.caller("", config.OIDC{Audience: "gate", NameClaim: "sub", GroupsClaim: groupsClaim})
		if err == nil && caller.Values.Principal.Get("name").AsString() != fmt.Sprint("oidc:", all["sub"]) {
			t.Errorf("%s gives the principal %s", text, caller.Values.Principal.Raw())
		}
	})
}
