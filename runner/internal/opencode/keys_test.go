package opencode

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"seconder/artifacts"
	"seconder/internal/environ"
	"seconder/internal/modeltest"
	"seconder/internal/secret"
)

func TestNoKeyIsKeptEvenIfTheProviderEchoesIt(t *testing.T) {
	const login, variable = "login-canary", "variable-canary"
	onBoth(t, "say I saw "+variable+".\nand cut\nfail 401 bad keys: "+login+" "+variable, func(b *bench) {
		b.configure("opencode.json", `{"provider": {"scripted": {"npm": "@ai-sdk/openai-compatible",
			"options": {"baseURL": "$URL", "headers": {"X-Api-Key": "{env:CANARY}"}}, "models": {"m": {}}}}}`)
		b.write(b.home+"/logins.json", `[{"id": "cred_1", "integrationID": "scripted", "label": "mine", "active": true,
			"value": {"type": "key", "key": "`+login+`"}}]`)
		b.env = b.env.With("CANARY=" + variable)
		program := b.find()
		_, err := program.Model(b.Context(), "scripted/m") // A run before the login must not keep it unknown.
		b.check(err)
		_, err = program.ask(b.Context(), program.noCatalog(), "auth", "import", "--standalone", b.home+"/logins.json")
		b.check(err)

		if _, err := program.Model(b.Context(), "scripted/m"); err != nil || program.Masker.Text(login) == login {
			b.Errorf("the login is not known before the first turn: %v", err)
		}
		if logins := program.learnLogins(b.Context()); !strings.Contains(logins, "cred_") || strings.Contains(logins, login) {
			b.Errorf("the list of logins is %q", logins)
		}
		turn := b.turn(artifacts.Reviewer, "scripted/m")
		turn.Prompt = "The plan quotes " + variable
		result, err := program.Run(b.Context(), turn)
		wantError(b, err, "bad keys: "+secret.MaskPrefix)
		if got := b.server.Requests()[0].Key; got != login {
			b.Errorf("the provider got the key %q, not the user's login", got)
		}
		kept := fmt.Sprint(contents(b, b.folder), contents(b, b.home+"/.cache/seconder"), result, b.events)
		if strings.Contains(kept, "-canary") {
			b.Errorf("a key is kept:\n%s", kept)
		}
	})
}

func TestKeysAreFoundWhereverAProviderTakesThem(t *testing.T) {
	env := environ.Vars{"HOME=" + t.TempDir(), "A_REGION=us-east-1", "A_API_KEY=secret-1", "AWS_BEARER_TOKEN_BEDROCK=secret-22222", "ODD=secret-3", "SSH_KEY=/home/me/key", "EDITOR=ordinary"}
	p := &Program{env: env, Masker: secret.NewMasker(env)}
	p.learnKeys([]string{`{"env": ["ODD", "A_REGION"], "name": "ordinary", "options": {
		"apiKey": "secret-\"4", "baseURL": "https://me:secret-5@example.com/v1?api-key=secret-6&version=ordinary", "short_key": "ollama",
		"headers": {"Authorization": " Bearer secret-7 ", "Content-Type": "application/json"}}, "models": {"m": {"options": {"authToken": "secret-8"}}}}`})
	got := p.Masker.Text(`secret-1 secret-22222 secret-3 secret-"4 secret-\"4 secret-\\\"4 secret-5 secret-6 secret-7 secret-8`)
	if strings.Contains(got, "secret") || strings.Count(got, secret.MaskPrefix) != 10 {
		t.Errorf("got %s", got)
	}
	if plain := "ordinary ollama application/json /home/me/key Bearer us-east-1"; p.Masker.Text(plain) != plain {
		t.Errorf("got %s", p.Masker.Text(plain))
	}
}

func TestMaskingUnknownKeysKeepsJSONWhole(t *testing.T) {
	got := hideLongWords(`{"message":"bad key\n` + modeltest.Key + `\u0021"}`)
	if !json.Valid([]byte(got)) || got != `{"message":"bad key\n[redacted]\u0021"}` {
		t.Errorf("got %s", got)
	}
}
