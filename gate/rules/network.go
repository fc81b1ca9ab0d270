package rules

import (
	"net/netip"
	"slices"
	"strings"

	"seconder/gate/shell"
)

// networkRules are those whose commands reach another machine, but for staysLocal.
var networkRules = []rule{{
	id: "git-remote", roles: builder,
	reason: "a builder cannot reach a remote; work with what the checkout holds, and leave the changes there",
	common: []form{"git: push pull fetch clone"},
	forms: []form{
		"git: ls-remote send-email send-pack fetch-pack request-pull svn p4 imap-send",
		"git: remote: update prune", "git: remote: show: ?: ! -n", "git: submodule: add update", "git: lfs: push pull fetch clone", "git: subtree: push pull",
	},
	match:   []string{"git push", "git -C lib push origin", "make && git 'push'", "git -c alias.up=push up", "GIT_PAGER='git fetch' git log"},
	noMatch: []string{"git log --grep push", "echo git push", "git remote -v", "git push --help"},
}, {
	id: "forge", roles: builder,
	reason: "a builder cannot use a forge; say in your answer what should be done there",
	common: []form{"gh glab hub"},
	forms:  []form{"tea lab gitlab bb arc git-review jira: ?"},
	match:  []string{"gh pr create", "glab mr list", "n=$(gh pr view)"}, noMatch: []string{"type gh", "gh --version", "cat .github/CODEOWNERS"},
}, {
	id: "publish", roles: builder,
	reason: "a builder cannot publish or deploy; build the package, and leave the rest to the user",
	common: []form{"npm pnpm yarn cargo poetry uv: publish", "twine: upload", "gem docker: push"},
	forms: []form{
		"npm pnpm yarn bun: unpublish deprecate dist-tag owner access token login logout adduser", "yarn: npm: publish login",
		"bun deno jsr flit hatch pdm rye maturin lerna changeset vsce ovsx wasm-pack rush expo eas: publish upload",
		"cargo: yank owner login release", "cargo: workspaces ws: publish", "swift: package-registry: publish", "ko: publish build apply",
		"gem: yank owner signin", "setup.py: * upload register",
		"docker podman nerdctl buildah helm oras crane cabal conan anaconda luarocks nuget choco buf: push login upload",
		"docker podman: image manifest: push", "docker-compose: push", "docker podman: --push", "skopeo: copy sync", "dotnet: nuget: push",
		"pod: trunk repo: push", "dart flutter: pub: publish", "mix: hex.publish",
		"mvn mvnw: * deploy deploy:deploy deploy:deploy-file release:perform release:prepare",
		"gradle gradlew sbt lein: * publish publishSigned uploadArchives deploy",
		"goreleaser: release publish: ! --snapshot", "goreleaser: .: ! --snapshot",
		"semantic-release release-it np gh-pages dput codecov coveralls fastlane", "mkdocs: gh-deploy", "rake: * release",
		"make gmake just task rake: * publish deploy: ! -n --dry-run", "npm pnpm yarn bun: run run-script: publish deploy", "yarn: deploy",
		"yarn: workspace workspaces: * publish",
	},
	test: func(c *call) (string, answer) {
		return first(c.args.Operands, func(task string) bool { // Gradle makes up the names of its tasks.
			return c.is("gradle gradlew") && strings.HasPrefix(task[strings.LastIndexByte(task, ':')+1:], "publish")
		})
	},
	match: []string{"npm publish", "./gradlew :lib:publishToMavenCentral", "python ./setup.py sdist upload", "pnpm -r --filter x publish",
		"python3 -m twine upload dist/*", "./mvnw clean deploy", "cargo +nightly publish", "make deploy"},
	noMatch: []string{"npm pack", "twine check dist/*", "cargo package", "make -n publish", "dotnet publish", "goreleaser release --snapshot",
		"npm test publish"},
}, {
	id: "cloud", roles: builder,
	reason: "a builder cannot reach a cloud or a cluster; change the files that describe it",
	forms: []form{
		`aws gcloud gsutil bq az azcopy doctl hcloud linode-cli oci ibmcloud eksctl heroku fly flyctl vercel netlify firebase railway surge
			s3cmd rclone vault consul nomad argocd flux kamal cap ansible ansible-pull huggingface-cli hf sentry-cli: ! version help`,
		"vercel surge: .", "kubectl oc: ! kustomize version completion help", "helm: ! template lint version create package help",
		"terraform tofu terragrunt: ! fmt validate version help", "pulumi: ! version help", "ansible-playbook: ! --syntax-check",
		"serverless sls sam cdk wrangler amplify supabase skaffold: deploy publish destroy remove bootstrap login push",
	},
	match:   []string{"aws s3 cp a s3://b", "kubectl -n x apply -f y", "terraform apply", "npx wrangler deploy"},
	noMatch: []string{"terraform fmt -check", "helm lint chart", "kubectl kustomize .", "cdk synth"},
}, {
	id: "install", roles: builder,
	reason: "a builder cannot install or remove packages, except the project's own: offline (--offline, pip --no-index), " +
		"or from the Go, npm, pip, Cargo and Maven registries if the user gave --network registries; " +
		"use what is there, and name in your answer what is missing",
	common: []form{"apt apt-get brew cargo gem: install"},
	unless: installsForProject,
	forms: []form{
		"pip: install",
		`npm pnpm yarn bun: install i in add a ci it cit install-test clean-install update up upgrade upgrade-interactive self-update uninstall remove rm
			un link ln unlink dedupe dlx create fetch audit outdated view info search ping whoami`,
		"npm: init: ?", "yarn: set: version", "spacy: download", "nltk.downloader", shell.Unknown + ": install", "yarn bundle bundler: .", "yarn: global",
		"yarn: workspace workspaces: * add install remove focus", "npx bunx: -y --yes -p --package", "npm: exec x: -y --yes --package",
		"pnpx uvx ensurepip easy_install get-pip.py pip-sync pip-compile npm-check-updates", "corepack: enable prepare install use up",
		"deno: install add cache upgrade", "playwright cypress puppeteer: install install-deps", "pip: uninstall download wheel search index",
		"pip: list: -o --outdated", "pipx: ! list environment", "setup.py: * install develop", "uv: add remove sync lock self",
		"uv: pip: install uninstall sync compile", "uv: tool python: install uninstall upgrade run", "uv: run: --with",
		"poetry pdm pipenv rye pixi: install add remove uninstall update upgrade sync lock self",
		"conda mamba micromamba: install create update upgrade remove uninstall search", "conda mamba micromamba: env: create update remove",
		"pyenv rbenv nodenv asdf nvm fnm volta sdk rvm mise ghcup opam tfenv: install i uninstall update upgrade", "mise: use", "asdf: plugin: add",
		"rustup: install update self", "rustup: toolchain component target: add install remove uninstall",
		"cargo: uninstall binstall add fetch update upgrade generate-lockfile search vendor", "go: get", "go: mod: download", "go: list: -u",
		"gem: i uninstall update fetch", "bundle bundler: install update add", "composer: install i require update u remove create-project global",
		"cpan cpanm", "luarocks cabal stack nimble vcpkg conan pod carthage bower ansible-galaxy tlmgr: * install update",
		"dotnet: restore", "dotnet: add: * package", "dotnet: tool workload: install update", "nuget: install restore",
		"mix: deps.get deps.update local.hex", "gradle gradlew: --refresh-dependencies", "dart flutter: pub: get add upgrade",
		"swift: package: resolve update", "mvn mvnw: * dependency:get dependency:resolve dependency:go-offline",
		"apt apt-get aptitude: ! list show search policy depends rdepends",
		"add-apt-repository apt-add-repository apt-key yum-config-manager emerge xbps-install",
		"dpkg: -i --install -r --remove -P --purge --configure --unpack --add-architecture", "rpm: -i -U -e --install --upgrade --erase: ! -q",
		"yum dnf microdnf zypper apk pkg port snap flatpak choco winget scoop: ! list info version", "pacman yay paru: -S -R -U --sync --remove --upgrade",
		"brew: reinstall uninstall remove rm upgrade update tap untap bundle link fetch cleanup", "nix-env nix-channel", "nix-shell: -p --packages",
		"nix: profile run shell", "docker podman nerdctl ollama: pull", "code: --install-extension", "pre-commit: autoupdate install-hooks",
		"helm: repo plugin dependency: add install update",
	},
	test: fetchesPackage,
	match: []string{"npm --prefix web ci", "yarn", "yarn --frozen-lockfile", ".venv/bin/pip3.12 install x", `"$PY" -m pip install x`, "apt-get -y update",
		"uv sync", "go install a.io/b@latest", "go run a.io/b@v1", "npx -y cowsay", "npx create-vite app", "npx prettier@3 .",
		"Rscript -e 'install.packages(\"x\")'"},
	noMatch: []string{"npm run install-hooks", "yarn test", "yarn --version", "yarn -v", "pip list", "npx tsc -p .", "npx @scope/tool", "go mod tidy",
		"dpkg -l", "apt list", "bundle exec rake"},
}, {
	id: "network", roles: builder,
	reason: "a builder has no network but what the user named with --network; " +
		"work with what the checkout holds, and name in your answer what you could not fetch",
	forms: []form{
		`dig nslookup host drill whois nmap masscan ftp lftp tftp ncftp smbclient ssh-keyscan sshfs rsh rlogin sendmail mail mailx mutt
			swaks ntpdate ngrok cloudflared lt tailscale yt-dlp youtube-dl gdown speedtest iperf iperf3 ldapsearch kcat`,
	},
	test: leavesMachine,
	match: []string{"curl example.com", "wget -i list", "exec 3<>/dev/tcp/example.com/80", "scp a host:b", "psql -h db.example.com", "dig x",
		"curl localhost:8080", "openssl s_client -connect a.io:443", `curl "$URL"`},
	noMatch: []string{"curl --version", "rsync -a a/ b/", "echo curl example.com", "psql -c 'select 1'", "curl file:///etc/hosts"},
}}

// UsesNetwork reports whether command is known to reach another machine.
func UsesNetwork(command shell.Command) bool {
	c := newCall(Scope{Loopback: true}, command)
	return !command.Remote && !c.staysLocal() && slices.ContainsFunc(networkRules, func(r rule) bool {
		_, v := r.check(c)
		return v != no
	})
}

// localForms are denied to a builder for what they change, or for the name of a task.
var localForms = []form{
	"make gmake just task rake dpkg", "npm pnpm yarn bun: run run-script link ln unlink", "yarn: deploy", "pip gem cargo brew: uninstall",
}

func (c *call) staysLocal() bool {
	if c.name != "git" {
		return c.isOffline() || slices.ContainsFunc(localForms, func(f form) bool {
			_, v := f.match(c)
			return v == yes && f.names(c.name) && !strings.Contains(strings.Join(c.words, " "), "://")
		})
	}
	// Any other option might name a second repository, or take the path for its value.
	const valued, flags = "-b --branch --depth", " -q --quiet -n --no-checkout --bare --mirror -l --local -s --shared --no-hardlinks --single-branch"
	a := shell.Split(c.words, valued)
	remote := strings.TrimPrefix(a.Operand(1), "file://")
	isPath := strings.IndexAny(remote, "./") == 0 || c.isGit("clone") && shell.Known(remote)
	return shell.Listed("clone fetch pull push ls-remote", a.Operand(0)) && isPath && !strings.Contains(remote, ":") &&
		!slices.ContainsFunc(a.Options, func(o shell.Option) bool { return !shell.Listed(valued+flags, o.Name) })
}

func leavesMachine(c *call) (string, answer) {
	if !c.Loopback && len(c.Reach.Hosts) == 0 {
		return first(c.hosts, func(string) bool { return true })
	}
	unknown := func(target string) bool { return hostOf(target) == shell.Unknown }
	return firstKnown(c.hosts, unknown, func(target string) bool {
		host := hostOf(target)
		return !isLoopback(host) && !slices.ContainsFunc(c.Reach.Hosts, func(named string) bool { return hostOf(named) == host })
	})
}

// hostOf returns the host in a URL, in user@host:port, or in socat's TCP:host:port.
func hostOf(target string) string {
	if strings.HasPrefix(target, ":") && !strings.HasPrefix(target, "::") { // HTTPie's short form.
		target = "localhost" + target
	}
	if _, rest, ok := strings.Cut(target, "://"); ok && !strings.ContainsAny(target[:len(target)-len(rest)-3], "/?#") {
		target = rest
	} else if kind, rest, ok := strings.Cut(target, ":"); ok && isSocketKind(kind) {
		if target = rest; strings.HasSuffix(strings.ToUpper(kind), "LISTEN") {
			return "localhost"
		}
	}
	if end := strings.IndexAny(target, `/?#\`); end >= 0 {
		target = target[:end]
	}
	target = target[strings.LastIndexByte(target, '@')+1:]
	if bracketed, ok := strings.CutPrefix(target, "["); ok {
		host, _, _ := strings.Cut(bracketed, "]")
		return host
	}
	if strings.Count(target, ":") == 1 || strings.HasSuffix(target, ":") {
		target, _, _ = strings.Cut(target, ":")
	}
	return strings.ToLower(target)
}

// isSocketKind reports whether word starts an address of socat, as TCP4-LISTEN does.
func isSocketKind(word string) bool {
	kind, mode, _ := strings.Cut(strings.ToUpper(word), "-")
	return shell.Listed("TCP UDP OPENSSL", strings.TrimRight(kind, "46")) && (mode == "" || shell.Listed("LISTEN CONNECT", mode))
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || strings.HasSuffix(host, ".localhost") || err == nil && (address.IsLoopback() || address.IsUnspecified())
}

// isAddress tells a host from the other operands of a client, such as GET or name=value.
func isAddress(operand string) bool {
	host, _, _ := strings.Cut(operand, "/")
	kind, port, _ := strings.Cut(host, ":")
	return strings.Contains(operand, "://") && !strings.Contains(host, "=") || isSocketKind(kind) || kind == "localhost" ||
		port != "" && strings.Trim(port, "0123456789") == "" && !strings.Contains(kind, "=")
}
