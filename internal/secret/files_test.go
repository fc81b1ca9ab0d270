package secret

import (
	"strings"
	"testing"
)

func TestKindOf(t *testing.T) {
	exempt := Exempt{"ci.env", "fixtures/*.env", "[broken", "certs/*.pem", ".pypirc"}
	for want, files := range map[Kind]string{
		Env:    ".env a/b/.env prod.env .env.local .ENV other/a.env .env.bak .env~ prod.env.old",
		Key:    "id_rsa .ssh/id_ed25519_work id_rsa.bak a.pem TLS.KEY store.jks other/certs/a.pem",
		Data:   "credentials.json terraform.tfstate terraform.tfstate.backup .env-local .env_prod config/secrets.yml client_secret_1.json a.tfstate.1700000000.backup .secrets",
		Script: ".envrc .envrc.local .envrc.secret",
		Config: "web/.npmrc .git-credentials .netrc .aws/credentials .cargo/credentials .config/gh/hosts.yml admin.kubeconfig .terraformrc",
		None: `.env.example .env.prod.sample .env.template .env-example env .env/bin/python deep/ci.env fixtures/a.env certs/a.pem .pypirc
			id_rsa.pub id_rsa_test.go .env-loader.js credentials.go credentials secrets.py .key key.go .npmrc.example a.bak .bak ~ . auth.json hosts.yml a.tfstate.go locales/en/credentials.json chart/templates/secrets.yaml`,
	} {
		for file := range strings.FieldsSeq(files) {
			if got := KindOf(file, exempt); got != want {
				t.Errorf("KindOf(%q) = %v, want %v", file, got, want)
			}
		}
	}
}

func TestIsFixture(t *testing.T) {
	for file, want := range map[string]bool{
		"certs/dev.pem": true, "testdata/credentials.json": true, "src/__fixtures__/.npmrc": true,
		"credentials.json": false, "latest/.npmrc": false, "test/.env": false, "test/a.go": false,
	} {
		if got := IsFixture(file); got != want {
			t.Errorf("IsFixture(%q) = %v, want %v", file, got, want)
		}
	}
}
