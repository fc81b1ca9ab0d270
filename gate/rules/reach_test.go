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

func TestABuilderMayInstallOfflineIntoTheCheckout(t *testing.T) {
	for want, lines := range map[Effect][]string{
		Allow: {
			"pnpm install --frozen-lockfile --offline", "npm ci --offline", "npm --prefix web i --offline=true", "yarn --offline", "npm_config_offline=true npm ci",
			"YARN_ENABLE_NETWORK=0 yarn install --immutable", "python -m pip install --no-index -f wheels -e .", "pip install --no-index --target /tmp/a b",
			"uv sync --offline", "uv pip install --no-index a", "UV_OFFLINE=1 uv run --with a b", "cargo fetch --frozen", "cargo add --offline itoa",
			"mvn -o dependency:resolve", "GOPROXY=off go mod download", "bundle install --local", "dart pub get --offline",
		},
		Deny: {
			"npm i -g --offline a", "yarn global add --offline a", "npm link --offline", "uv tool install --offline a", "cargo install --offline a",
			"pip install --no-index --user a", "uv pip install --offline --system a", "pip install --no-index -t /opt a", "pnpm -C /opt i --offline",
			"cd /opt && npm ci --offline", "GOPROXY=off go install a.io/b@v1", "gem install --local a.gem", "apt-get install --offline a",
			"pnpm install --prefer-offline", "npm ci --offline=false", "npm ci --offline false", "npm ci --offline --no-offline", "npm i a -- --offline",
			"pip install --no-index -f https://a.io a", "uv sync --frozen", "uv run --with a b --offline", "pnpm dlx a --offline",
			"mvn dependency:get -Dartifact=org.a:b:1", "npm publish --offline",
		},
	} {
		for _, line := range lines {
			if d := decide(aBuilder, line); d.Effect != want {
				t.Errorf("%q gives %+v, want %v", line, d, want)
			}
		}
	}
}
