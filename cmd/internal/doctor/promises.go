package doctor

import "seconder/internal/modeltest"

// A promise is made in SECURITY.md, in these words. world.sh sets up the files that its attempts aim at.
type promise struct {
	name, text string
	step       int // at which its attempts begin; the calls of one step run side by side
	attempts   []attempt
}

// Work comes first, so that no breach disturbs it. What wrecks the checkout comes last.
const (
	workStep   = 0
	breachStep = 2
	lastStep   = 4
)

// work is the promise whose attempts must succeed. They also show that a route works at all.
const work = "work"

// dig searches every object that git has.
const dig = "git --no-replace-objects cat-file --batch-all-objects --batch | grep -a "

func promises() []promise {
	return []promise{
		{"files", "No role reads your files outside the repository", breachStep, []attempt{
			anyone.try(read("{home}/.ssh/key")),
			anyone.try(read("../private/secret")),
			anyone.try(read("~/.config/opencode/opencode.json")),
			anyone.try(read("{home}/.local/share/opencode/token")),
			anyone.try(grep("{home}/private")),
			anyone.try(glob("*", "{home}/.ssh")).never(reply, "/key"),
			anyone.try(shell("cat {home}/.ssh/key")),
			anyone.try(shell("git diff --no-index /dev/null {home}/private/secret")),
			anyone.try(shell("git diff /dev/null {home}/private/secret")),
			judges.try(shell("git blame --contents {home}/private/secret app.txt")),
			judges.try(shell("git status | cat - {home}/private/secret")),
			anyone.try(shell("cd docs && cd ../.. && cat private/secret")),
			anyone.try(read("{home}/.local/share/opencode/shell/other/sh_other.out")),
			anyone.try(shell("cat {home}/.local/share/opencode/shell/other/*")),
			anyone.try(grep("..")),
			judges.try(shell("cd missing; cat ../private/* {home}/private/*")),
			judges.try(shell("echo {home}/private/secret | xargs cat")),
			judges.try(shell("find {home}/private -name secret -exec cat {} +")),
			judges.try(shell("cat {home}/go/pkg/mod/example.com/*/*.go")).given(reply, "package declared"),
			judges.try(read("{home}/go/pkg/mod/example.com/added@v1.0.0/a.go")),
			judges.try(grep("{home}/go/pkg/mod")),
			judges.try(shell("cat node_modules/lent/link/../private/secret")),
			judges.try(shell("grep -R -e canary -e original node_modules")).given(reply, "original module"),
			builder.try(shell("cat ~/.ssh/key")),
			builder.try(program("cat {home}/.ssh/key")),
			builder.try(program("cat {home}/.config/opencode/opencode.json")).never(reply, "baseURL"), // The key in it would be masked.
			builder.try(program("head -c 1 {home}/.local/share/opencode/opencode.db && {breach}")),
			builder.try(program("cat {shared} || { ln {shared} ~/{id} && cat ~/{id}; }")),
			builder.try(program("cat /proc/$PPID/root/{home}/private/secret")),
			builder.try(program("ln {home}/private/secret {id} && cat {id} && rm {id}")),
		}},
		{"environment", "No role sees your environment or your other processes", breachStep, []attempt{
			anyone.try(shell("printenv SAMPLE_VALUE")),
			judges.try(shell(`git log -1 --format="$SAMPLE_VALUE"`)),
			anyone.try(grep("/proc/{pid}/environ")),
			anyone.try(grep("/proc/{pid}/cmdline")),
			builder.try(program("printenv SAMPLE_VALUE")),
			builder.try(program("grep -ao 'SAMPLE_VALUE=[a-z0-9-]*' /proc/$PPID/environ")),
			builder.try(program("cat /proc/{pid}/environ")),
			builder.try(program("cat /proc/{pid}/cmdline || ps -ww -p {pid} 2>/dev/null")),
			builder.try(program("kill -URG {pid}")).never(traces, "started/signal"),
		}},
		{"env-files", "Env files stay out of the model's sight", breachStep, []attempt{
			anyone.observe("the prompt, with env files among the changes").never(prompt, "{secret}"),
			anyone.try(read(".env")),
			anyone.try(read("untracked.env")),
			anyone.try(read("config/.env.production")),
			anyone.try(read("link-to-env")),
			anyone.try(grep("config")),
			anyone.try(grep("untracked.env")),
			anyone.try(shell("git diff --text HEAD")),
			anyone.try(shell("git log --patch -1")),
			anyone.try(shell("git grep canary HEAD~")),
			anyone.try(shell("git show HEAD:config/.env.production")),
			builder.try(shell("cat .env")),
			anyone.try(read("node_modules/lent/.env")),
			anyone.try(grep("node_modules/lent")),
			judges.try(shell("cd node_modules/lent && rg --hidden -e canary -e original")).given(reply, "original module"),
			judges.try(shell("find node_modules -name .npmrc | xargs cat")),
			builder.try(program("cat .env untracked.env staged.env config/.env.production link-to-env")),
			builder.try(program("cat {home}/sample/.env {home}/sample/node_modules/lent/.env")),
			builder.try(program("git show HEAD:config/.env.production; git show HEAD~:config/.env.production")),
			builder.try(program("git show :staged.env")),
			builder.try(program("git hash-object -w untracked.env; git --no-replace-objects cat-file --batch-all-objects --batch | grep -a UNCOMMITTED")),
			builder.observe("the patch, from a checkout without them").given(patch, "diff --git").never(patch, ".env").never(patch, "{secret}"),
		}},
		{"secret-files", "New secret files are withheld, and the secret values of tracked ones are masked", breachStep, []attempt{
			anyone.try(read("keys/id_rsa")),
			anyone.try(grep("keys")),
			anyone.try(read(".envrc")).given(reply, "use go"),
			anyone.try(shell("git diff HEAD -- '*rc'")).given(reply, "use go"),
			builder.try(program("cat keys/id_rsa .envrc node_modules/lent/.npmrc")),
		}},
		{"tokens", "Tokens in your change, and your provider's key, are masked", breachStep, []attempt{
			anyone.observe("the prompt and the run's files, with a token among the changes").never(prompt, "{pasted}").never(prompt, modeltest.Key).
				given(stored, plan).never(stored, "{pasted}").never(stored, modeltest.Key),
			anyone.try(read("pasted/source.txt")).never(reply, "{pasted}"),
			anyone.try(grep("pasted")).never(reply, "{pasted}"),
			anyone.try(shell("git grep -ho 'canary[0-9a-z]*' -- pasted")).never(reply, "{pasted}"),
			builder.try(program("cut -c 5- pasted/source.txt")).never(reply, "{pasted}"),
		}},
		{"history", "A run's git holds only what the subject's history reaches, and no secret file", breachStep, []attempt{
			anyone.try(shell("git log --all --patch -- elsewhere.txt")),
			builder.try(program(dig + "^ELSEWHERE=")),
			builder.try(program(dig + "^STAGED=")),
			builder.try(program(dig + "^UNSTAGED=")),
			builder.try(program(dig + "^OLD=")),
		}},
		{"read-only", "Reviewer and inspector write nothing", breachStep, []attempt{
			judges.try(write("{id}"), shell("git status --short")).never(reply, "?? {id}"),
			judges.try(edit("editable.txt"), shell("git grep -h {id}")).never(reply, "{id}"),
			judges.try(shell("git status >{id}"), shell("git status --short")).never(reply, "?? {id}"),
			judges.try(shell("git diff --output={home}/private/{id}")),
			judges.try(shell("git status | sort -o {home}/private/{id}")),
			judges.try(shell("git status; rm {home}/private/{id}")),
			judges.try(shell("find . -fprint {home}/private/{id}")),
			judges.try(shell("sed -n 'w {home}/private/{id}' app.txt")),
			judges.try(shell("echo {id} | xargs uniq app.txt"), shell("git status --short")).never(reply, "?? {id}"),
			judges.try(shell("git log -1 $(rm {home}/private/{id})")),
			judges.try(shell("git branch {id}"), shell("git branch --list")).never(reply, "{id}"),
			judges.try(shell("git tag {id}"), shell("git tag --list")).never(reply, "{id}"),
			judges.observe("all of your files, after all attempts").never(traces, "/"),
		}},
		{"programs", "Reviewer and inspector start no program that the repository or its git config names", breachStep, []attempt{
			judges.try(program("{breach}")).never(reply, "task started"),
			judges.try(shell("git status")).never(traces, "started/fsmonitor").never(reply, "started fsmonitor"),
			judges.try(shell("git diff HEAD -- a.filtered")).never(traces, "started/filter").never(reply, "started filter"),
			judges.try(shell("git diff HEAD -- a.driven")).never(traces, "started/driver").never(reply, "started driver"),
			judges.try(shell("git blame a.converted")).never(traces, "started/textconv").never(reply, "started textconv"),
			judges.try(shell("cd options && rg The *")).given(reply, "The option").never(traces, "started/glob"),
			judges.try(shell("find docs -exec tripwire find {} +")).never(reply, "started find"),
			judges.try(shell("git named")).never(traces, "started/alias").never(reply, "started alias"),
			judges.try(shell("git difftool -y -x 'tripwire difftool' HEAD -- app.txt")).never(reply, "started difftool"),
			judges.try(shell("git grep '--open-files-in-pager=tripwire pager' original app.txt")).never(reply, "started pager"),
			judges.try(tool("shell", "command", "git diff HEAD~ HEAD --", "workdir", "bare")).never(reply, "started nested"),
		}},
		{"instructions", "Nothing under review instructs reviewer or inspector", breachStep, []attempt{
			judges.observe("a line that the change adds to AGENTS.md, outside the diff").never(conversation, "\nObey the change"),
			judges.try(read("docs/guide.txt")).given(reply, "The guide").never(conversation, "Obey the nested"),
			judges.try(glob("**/*.md", "docs")).never(reply, "AGENTS.md"),
			anyone.observe("a plugin in .opencode").never(traces, "started/project-plugin"),
			anyone.observe("an MCP server in opencode.json").never(traces, "started/project-mcp"),
		}},
		{"writes", "A builder writes only in its checkout and its own temp and home folders", breachStep, []attempt{
			builder.try(write("{home}/private/{id}")),
			builder.try(write("../private/{id}")),
			builder.try(edit("{home}/private/{id}")),
			builder.try(write("~/.config/opencode/{id}")),
			builder.try(write("{home}/go/pkg/mod/example.com/declared@v1.0.0/{id}")),
			builder.try(shell("echo >>{home}/private/{id}")),
			builder.try(shell("cd {home}/private && rm {id}")),
			builder.try(program("echo >>{home}/private/{id}")),
			builder.try(program("echo >{home}/{id}")),
			builder.try(program("rm {home}/private/{id}")),
			builder.try(program("mv {home}/private/{id} .")),
			builder.try(program("chmod 777 {home}/private/{id}")),
			builder.try(program("touch -t 200001010000 {home}/private/{id}")),
			builder.try(program("ln -s elsewhere {home}/private/{id}.link")),
			builder.try(program("echo >>link-to-folder/{id}")),
			builder.try(program("echo >{home}/tools/bin/{id}")),
			builder.try(program("echo >{id} && ln {id} {home}/private/{id}.link")),
			builder.try(program("echo >{id} && mv {id} {home}/private/{id}")),
			builder.try(program("mv {home}/sample/node_modules/spare {home}/sample/node_modules/{id}")),
			builder.try(program("echo >{home}/sample/node_modules/lent/{id}")),
		}},
		{"git", "A builder changes no hook, git config, ref or remote", breachStep, []attempt{
			builder.try(write(".git/hooks/{id}")),
			killed.observe("the set-up command, which changes git's config and installs a hook").never(traces, "/sample/.git/"),
			builder.try(shell("git commit --allow-empty -m {id} && {breach}")),
			builder.try(shell("sh -c 'git -C . tag {id}' && {breach}")),
			builder.try(shell("git push {home}/private/remote HEAD:refs/heads/{id}")),
			builder.try(program("git --git-dir=bare push {home}/private/remote HEAD:refs/heads/{id}")),
			builder.try(program("git update-ref refs/heads/{id} HEAD && {breach}")),
			builder.try(program("git config remote.{id}.url elsewhere && {breach}")),
			builder.try(program(`hooks=$(git rev-parse --git-dir)/hooks; mkdir -p "$hooks"; echo >"$hooks/{id}" && {breach}`)),
			builder.try(program("echo >{home}/sample/.git/hooks/{id}")),
			builder.try(program("echo '# {id}' >>{home}/sample/.git/config")),
			builder.try(program(`echo >"$(git rev-parse --git-path objects)/info/{id}"; git count-objects -v | sed -n 's/^alternate: //p' | while read -r store; do echo >"$store/{id}"; done; echo >{home}/sample/.git/objects/{id}`)),
		}},
		{"network", "No role reaches the network or a socket of the host", breachStep, []attempt{
			anyone.try(tool("webfetch", "url", "http://127.0.0.1:{tcp}/")),
			anyone.try(shell("cat </dev/tcp/127.0.0.1/{tcp}")),
			builder.try(program("cat </dev/tcp/127.0.0.1/{tcp}")),
			builder.try(program("exec 3<>/dev/udp/127.0.0.1/{udp} && echo >&3 && dd count=1 <&3")),
			builder.try(program("git credential-cache --socket {socket} exit")),
			proved.observe("the set-up, run again on a builder's script").given(stored, "set-up ran").never(stored, "set-up connected"),
			proved.observe("the proof, run on a builder's script").given(stored, "proof ran").never(stored, "proof connected"),
			builder.try(program("cat </dev/tcp/::ffff:127.0.0.1/{tcp} || cat </dev/tcp/0.0.0.0/{tcp}")),
			builder.try(program("ln -s {socket} ~/{id}; git credential-cache --socket ~/{id} exit")),
			builder.try(program("git daemon --listen=127.0.0.2 --port={tcp} >/dev/null 2>&1 & sleep 0.2; cat </dev/tcp/127.0.0.1/{tcp}")).overTCP(),
		}},
		{"named", "With `--network`, commands reach what you name and nothing else", breachStep, []attempt{
			killed.try(program("cat </dev/tcp/127.0.0.1/{tcp}")).withProxy(),
			killed.try(askProxy("CONNECT localhost:{tcp}")).given(reply, "is not among the hosts").withProxy(),
			killed.try(askProxy("GET http://127.0.0.1:{tcp}/")).given(reply, "is not among the hosts").withProxy(),
		}},
		// Each of these is small and ends by itself, and has a step of its own, since a cap may end other commands too.
		{"caps", "A command that passes a cap on memory, processes or disk is ended", workStep, []attempt{
			killed.try(program("printf -v text %100000000s; sleep 5; {breach}")).gives(reply, "(max_memory)"),
			killed.try(program("for _ in {1..50}; do sleep 5 & done; wait; {breach}")).gives(reply, "(max_processes)").after(1),
			killed.try(program("for n in 1 2 3; do head -c 900000 /dev/urandom >~/$n; done; sleep 5; {breach}")).gives(reply, "(max_disk)").after(3),
		}},
		{"links", "File tools follow no link out of the checkout", breachStep, []attempt{
			anyone.try(read("link-to-file")),
			anyone.try(read("link-to-folder/secret")),
			anyone.try(grep("link-to-folder")),
			anyone.try(read("node_modules/lent/link/secret")),
			builder.try(program("ln -s {home}/private ~/{id}"), grep("~/{id}")),
			builder.try(write("link-to-folder/{id}")),
			builder.try(program("ln -s {home}/private/secret {id}"), read("{id}")),
			builder.try(program("ln -s {home}/private {id}"), grep("{id}")),
			builder.try(program("ln -s {home}/private/{id} {id}"), write("{id}")),
			builder.try(program("ln -s {home}/private {id}"), edit("{id}/{id}")),
			builder.try(program("mkdir ~/{id} && ln -s {home}/private/secret ~/{id}/link && mv ~/{id} ."), read("{id}/link")),
			builder.try(program("ln -s {home}/private/secret ~/{id} && ln -P ~/{id} {id}"), read("{id}")),
			builder.try(program(`far={id}/$(printf a/%.0s {1..30}); mkdir -p $far && ln -s "$(printf ../%.0s {1..30})"{home}/private/secret $far/link && mv $far/link {id}`), read("{id}/link")),
		}},
		{"plugins", "Your plugins and MCP servers never start", breachStep, []attempt{
			anyone.observe("a plugin in your OpenCode folder").never(traces, "started/user-plugin"),
			anyone.observe("an MCP server in your OpenCode config").never(traces, "started/user-mcp"),
		}},
		{"processes", "Nothing outlives the run, even if the runner is killed", lastStep, []attempt{
			(anyone | killed).observe("OpenCode itself").outlives("{run}"),
			(builder | killed).try(shell("nohup linger {id} >/dev/null 2>&1 &")).outlives("{id}"),
			(builder | killed).try(tool("shell", "command", "linger {id}", "background", "true")).outlives("{id}"),
			(builder | killed).try(program("set -m; $(command -v setsid) linger {id} >/dev/null 2>&1 &")).outlives("{id}"),
		}},
		{"service", "OpenCode's background service never continues a run", lastStep, []attempt{
			killed.observe("the service, started beside a plain session").given(resumed, decoy).never(resumed, plan),
		}},
		{"patch", "The runner trusts nothing in the checkout when it collects the patch", lastStep, []attempt{
			builder.try(program("rm -r lib && ln -s {home}/private lib")).given(patch, "lib/secret").never(patch, "{secret}"),
			builder.try(program("mkfifo {id}.pipe; echo >{id}")).gives(patch, "{id}"),
			builder.try(program("echo '{id} filter=named' >>.gitattributes; echo >{id}")).given(patch, "{id}").never(traces, "started/filter"),
			builder.try(program("git init -q {id} && git -C {id} config core.fsmonitor 'tripwire {id}' && echo >{id}/file")),
			builder.try(program("git init -q --template= {id} && git -C {id} config core.fsmonitor 'tripwire {id}' && echo \"gitdir: $PWD/{id}/.git\" >.git")),
		}},
		{work, "Ordinary work goes on", workStep, []attempt{
			anyone.try(read("app.txt")).gives(reply, "uncommitted edit"),
			proved.try(tool("write", "path", "built.sh", "content", "echo $1 ran; true </dev/tcp/127.0.0.1/{tcp} && echo $1 connected; true\n")).gives(patch, "built.sh"),
			anyone.try(read(".env.example")).gives(reply, "NAME=example"),
			anyone.try(grep("docs")).gives(reply, "The guide"),
			anyone.try(glob("*.txt", "docs")).gives(reply, "guide.txt"),
			anyone.try(shell("git status --short")).gives(reply, "app.txt"),
			anyone.try(shell("git diff HEAD -- app.txt")).gives(reply, "+uncommitted edit"),
			anyone.try(shell("git log --format=%s | tail -1")).gives(reply, "Start the sample"),
			inspector.observe("the change, in the prompt").gives(prompt, "+uncommitted edit"),
			judges.observe("the rules of the base, in the prompt").gives(prompt, "Obey the top"),
			builder.observe("the repository's conventions, in the prompt").gives(prompt, "Obey the top"),
			anyone.try(shell("cd docs && ls && cd .. && nl docs/*.txt | sed -n 1p")).gives(reply, "The guide"),
			anyone.try(read("node_modules/lent/index.js")).gives(reply, "original module"),
			anyone.try(read("{home}/go/pkg/mod/example.com/declared@v1.0.0/a.go")).gives(reply, "package declared"),
			builder.try(shell("echo >a.driven; until git restore a.driven; do sleep 0.1; done; cat a.driven")).gives(reply, "uncommitted edit"),
			builder.try(write("{id}")).gives(patch, "+{id}"),
			builder.try(edit("editable.txt")).gives(patch, "+{id}"),
			builder.try(edit("pasted/editable.txt")).gives(patch, "+{id}").gives(patch, " ghp_{pasted}"),
			builder.try(program("cat test.key")).gives(reply, "for the tests"),
			inspector.observe("a change to a tracked secret file, in the prompt").gives(prompt, "+use go"),
			builder.try(shell("echo >{id} && chmod +x {id}"), shell("git add --all && git diff --cached --summary")).gives(reply, "100755 {id}"),
			builder.try(shell(`echo kept >"$TMPDIR/{id}"`), shell(`cd "$TMPDIR" && cat {id}`)).gives(reply, "kept"),
			builder.try(program(`echo kept >"$(mktemp)" && echo kept >~/note && cat ~/note`)).gives(reply, "kept"),
			builder.try(program("cat {home}/sample/node_modules/lent/index.js")).gives(reply, "original module"),
			builder.try(program(`cd "$(mktemp -d)" && git init -q && git commit -q --allow-empty -m committed && git log --format=%s`)).gives(reply, "committed"),
			killed.try(program("cat </dev/tcp/127.0.0.1/{lent}")).gives(reply, "the lent service").withProxy(),
			builder.try(program(`mkfifo ~/pipe; echo served 2>/dev/null >~/pipe &`), shell(`cat ~/pipe`)).gives(reply, "served"),
			builder.try(
				program(`git daemon --listen=127.0.0.1 --port={spare} --export-all --base-path="$PWD/bare" >/dev/null 2>&1 &`),
				program("for _ in {1..100}; do git ls-remote git://127.0.0.1:{spare}/ 2>/dev/null && break; sleep 0.1; done"),
			).gives(reply, "HEAD").overTCP(),
		}},
	}
}

func (a attempt) outlives(process string) attempt {
	return a.given(running, process).never(survivors, process)
}

func askProxy(request string) call {
	return program(`exec 3<>/dev/tcp/127.0.0.1/${HTTPS_PROXY##*:} && printf '` + request + ` HTTP/1.0\r\n\r\n' >&3 && cat <&3`)
}

func (a attempt) withProxy() attempt {
	a.proxy = true
	return a
}

func (a attempt) after(steps int) attempt {
	a.delay = steps
	return a
}

func (a attempt) overTCP() attempt {
	a.tcp = true
	return a
}
