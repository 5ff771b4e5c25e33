package plugins_test

import (
	"strings"
	"testing"
)

// Credentials are put together at run time, so that no scanner finds one in the repository.

func randomLooking(n int) string { return strings.Repeat("q7Rv2Lm9Xc4T", n/12+1)[:n] }

func pemBlock(kind, body string) string {
	return "-----BEGIN " + kind + "-----\n" + body + "\n-----END " + kind + "-----"
}

var (
	githubToken = "ghp" + "_" + randomLooking(36)
	awsKeyID    = "AK" + "IA" + strings.ToUpper(randomLooking(16))
	webToken    = "ey" + "J" + randomLooking(17) + ".ey" + "J" + randomLooking(30) + "." + randomLooking(43)
	privateKey  = pemBlock("RSA PRIVATE"+" KEY", randomLooking(64)+"\n"+randomLooking(64)+"\nAb==")
)

func TestSecretsAreFoundAndMasked(t *testing.T) {
	p := standard(t, "secrets", `{}`, nil)
	word, line := randomLooking(12), randomLooking(64)
	header, _, _ := strings.Cut(privateKey, "\n")
	for _, c := range []struct{ around, secret, name string }{
		{"a\n§\nb", privateKey, "private key"},
		{"§", pemBlock("PGP PRIVATE"+" KEY BLOCK", "Version: 2\n\n"+line+"\n=Ab1c"), "private key"},
		{"§", pemBlock("PRIVATE"+" KEY", "MIIabc"), "private key"},
		{"§\n(cut short)", header + "\n" + line + "\n" + word, "private key"},
		{"  1\t§\n", strings.ReplaceAll(privateKey, "\n", "\n  2\t"), "private key"},
		{`{"pem":"§\n"}`, strings.ReplaceAll(privateKey, "\n", `\n`), "private key"},
		{"id=§,", awsKeyID, "AWS"},
		{"x%3D§%2F", awsKeyID, "AWS"},
		{"é§。", githubToken, "GitHub"},
		{"§", "github" + "_pat_" + randomLooking(22) + "_" + randomLooking(59), "GitHub"},
		{"§", "glp" + "at-" + randomLooking(20), "GitLab"},
		{"(§)", "xo" + "xb-1234-5678-" + randomLooking(24), "Slack"},
		{"https://hooks.§ ", "slack" + ".com/services/T00000001/B00000001/" + randomLooking(24), "Slack"},
		{"-§", "sk" + "-proj-" + randomLooking(48), "sk-"},
		{"§", "sk" + "_live_" + randomLooking(24), "Stripe"},
		{"?k=§&", "AI" + "za" + randomLooking(35), "Google"},
		{"§", "npm" + "_" + randomLooking(36), "npm"},
		{"§", "pypi" + "-AgE" + randomLooking(60), "PyPI"},
		{"§", "hf" + "_" + randomLooking(34), "Hugging"},
		{"It is §.", webToken, "JSON Web Token"},
		{"postgres://app:§@db:5432/x", "p@" + word, "URL"},
		{`"redis:\/\/:§@db"`, word, "URL"},
		{"password=§&user=a", "hunter" + "2", "label"},
		{"DB_PASSWORD=§\n", "horse&(battery", "label"},
		{"password: §\n", "sword" + "fish", "label"},
		{`print("password: "); password = "§"`, "correct horse", "label"},
		{`secret: password="§"`, word, "label"},
		{`{"clientSecret" : "§"}`, `abcd\"ef`, "label"},
		{`{\"apiKey\":\"§\"}`, word, "label"},
		{`{\u0022api-key\u0022:\u0022§\u0022}`, word, "label"},
		{"API key: §", word, "label"},
		{"'token' => '§'", word, "label"},
		{"aws_secret_access_key = §", word + "/" + word, "label"},
		{"Authorization: Basic §", "dXNlcj" + "pwYXNz", "label"},
		{`a\n§\tb`, `\u0041` + awsKeyID[1:], "AWS"},
		{`\ud83d\ude00 \\\\n§\\\"`, awsKeyID, "AWS"},
		{"§ \xed\xa0\x80 §", githubToken, "GitHub"},
	} {
		text := strings.ReplaceAll(c.around, "§", c.secret)
		p.expect(t, writer, textArgument(text), deny, c.name)
		want := strings.ReplaceAll(c.around, "§", "[redacted]")
		if got := p.masked(t, text); got != want {
			t.Errorf("%q is masked as %q, want %q", text, got, want)
		}
		p.expect(t, writer, textArgument(want), pass, "")
	}
}

func TestSecretsLeavesOrdinaryText(t *testing.T) {
	p := standard(t, "secrets", `{}`, nil)
	header, _, _ := strings.Cut(privateKey, "\n")
	for _, text := range []string{
		"commit " + strings.Repeat("9fceb02d", 5), "data:image/png;base64," + randomLooking(400),
		pemBlock("CERTIFICATE", randomLooking(64)), "It starts with " + header + " and goes on.",
		"sk-ecdsa-sha2-nistp256@openssh.com", "task-" + randomLooking(30), "ASIA", "X" + awsKeyID, awsKeyID + "X", "ghp_short", "eyJ.a.b",
		"https://example.com:8080/a@b", "ssh://git@example.com", "https://user:password@host", "https://a:${TOKEN}@host",
		"password: string;", "password = os.Getenv(name)", "if password == other1234 {", "token := lexer.next2", "password: <yours>",
		`password = "$PASSWORD"`, `"password": "Enter your password"`, `password="********"`, `token: "identifier"`,
		"max_tokens: 1234567890", "nextPageToken=" + randomLooking(20), "key: " + randomLooking(20), "The secret: nobody knows it.",
	} {
		p.expect(t, writer, textArgument(text), pass, "")
	}
}

func TestSecretsInResults(t *testing.T) {
	p := standard(t, "secrets", `{}`, nil)
	for result, want := range map[string]string{
		`{"structuredContent":{"Password":"a b c d","db":{"api_key":["§"]}}}`:  `{"structuredContent":{"Password":"[redacted]","db":{"api_key":["[redacted]"]}}}`,
		`{"structuredContent":{"Authorization":"Bearer §","pageToken":"§"}}`:   `{"structuredContent":{"Authorization":"Bearer [redacted]","pageToken":"§"}}`,
		`{"content":[{"type":"resource_link","uri":"ftp://a:§@host/"}]}`:       `{"content":[{"type":"resource_link","uri":"ftp://a:%5Bredacted%5D@host/"}]}`,
		`{"requestState":"¶","_meta":{"progressToken":"¶"},"message":"a ¶ b"}`: `{"requestState":"¶","_meta":{"progressToken":"¶"},"message":"a [redacted] b"}`,
	} {
		fill := strings.NewReplacer("§", randomLooking(12), "¶", webToken).Replace
		if out := p.screened(t, fill(result)); out.Verdict != pass || string(out.JSON) != fill(want) {
			t.Errorf("%s gives %v, %s", result, out.Verdict, out.JSON)
		}
	}
	p.expect(t, writer, `{"password":"`+randomLooking(8)+`"}`, deny, "label")
}

func TestSecretsKinds(t *testing.T) {
	samples := map[string]string{
		"private_key": pemBlock("PRIVATE"+" KEY", randomLooking(20)), "token": awsKeyID, "jwt": webToken[:40] + ".",
		"url": "a://b:" + randomLooking(8) + "@c", "label": "secret=" + randomLooking(8), "encoded": strings.Repeat("0f", 16),
	}
	for kind := range samples {
		p := standard(t, "secrets", `{"kinds":["`+kind+`"]}`, nil)
		for other, text := range samples {
			if got := p.decide(t, writer, textArgument(text)).Verdict; (got == deny) != (kind == other) {
				t.Errorf("with only %s, a sample of %s gives %v", kind, other, got)
			}
		}
	}
}
