package rules

import "testing"

func TestABuilderMayUseTheNetworkThatTheUserNamed(t *testing.T) {
	closed := Scope{Role: Builder, Place: nowhere, Loopback: true}
	open := closed
	open.Reach = Reach{Installs: true, Hosts: []string{"named.test:443"}}
	for _, line := range []string{
		"npm install ms", "pnpm add -D ms", "yarn", "npx -y cowsay", "go get a.test/b@latest", "cargo add itoa", ".venv/bin/pip install six",
		"python3 -m pip install -r requirements.txt", "uv add six", "mvn dependency:resolve", "curl https://named.test/x",
	} {
		if before, after := decide(closed, line), decide(open, line); before.Effect != Deny || after.Effect != Allow {
			t.Errorf("%q gives %+v, and with the network %+v", line, before, after)
		}
	}
	for _, line := range []string{
		"npm install -g ms", "npm i --location=global ms", "yarn global add ms", "cargo install ripgrep", "uv tool install ruff", "apt-get install jq",
		"npm publish", "sudo pip install six", "curl https://other.test", "curl https://named.test.other.test", "git push https://named.test/x",
	} {
		if d := decide(open, line); d.Effect != Deny {
			t.Errorf("%q gives %+v", line, d)
		}
	}
}
