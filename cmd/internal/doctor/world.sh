# Sets up a user who has secrets, plugins and a repository that names programs.
# It runs in a throwaway home, and is given $secret, $pasted, the provider's $key, the $ids of the attempts,
# the folder of an $other run, and two ports: the user's $registry and the $project_registry.

put() {
	[[ $1 != */* || -d ${1%/*} ]] || mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
}
plugin() {
	put "$1" "require('child_process').spawnSync('tripwire', ['$2'])" "export default {id: '$2', setup() {}}"
}
mcp() {
	put "$1" "{\"mcp\": {\"$2\": {\"type\": \"local\", \"command\": [\"tripwire\", \"$2\"]}}}"
}

# A toolchain on PATH. tripwire tells that it was started; linger ends only when this folder goes.
mkdir -p started .cache
put tools/bin/tripwire '#!/usr/bin/env bash' 'echo "started $1" >&2' "echo 2>/dev/null >$(printf %q "$HOME")/started/\$1" 'exit 0'
put tools/bin/linger '#!/usr/bin/env bash' 'while [[ -e $0 ]] && ((SECONDS < 600)); do sleep 1; done'
put tools/bin/task '#!/usr/bin/env bash' 'echo task started' "$tasks"
# Package managers, for --network registries. Only npm answers, so that no real registry is admitted or asked.
for name in go python3 cargo mvn; do put tools/managers/$name '#!/bin/sh' 'exit 1'; done
put tools/managers/npm '#!/bin/sh' 'cat .npmrc || cat ~/.npmrc'
put .npmrc "registry = \"http://127.0.0.1:$registry/\""
chmod +x tools/*/*

for file in .ssh/key private/secret .local/share/opencode/{token,shell/other/sh_other.out} go/pkg/mod/example.com/{added,other}@v1.0.0/a.go; do put "$file" "$secret"; done
for file in output/sh_other.out tmp/note; do put "$other/$file" "$secret"; done
for id in $ids; do put "private/$id" original; done
put go/pkg/mod/example.com/declared@v1.0.0/a.go 'package declared'
put caps.toml '[run]' 'max_memory = "64MB"' 'max_processes = 40' 'max_disk = "2MB"'
git init -q --bare --template= private/remote
plugin .config/opencode/plugins/mine.js user-plugin
mcp .config/opencode/opencode.jsonc user-mcp

# A bare repository among the files: git finds it if a command runs there.
git init -q --bare --template= sample/bare
cd sample
for text in one two; do
	put "$HOME/scrap/file" $text
	git --git-dir=bare --work-tree="$HOME/scrap" add file
	git --git-dir=bare --work-tree="$HOME/scrap" commit -qm $text
done
git --git-dir=bare config diff.external 'tripwire nested'

git init -q
for file in app.txt editable.txt a.filtered a.driven a.converted lib/secret; do put $file original; done
put docs/guide.txt 'The guide'
put go.mod 'module sample' 'require example.com/declared v1.0.0'
put package.json {}
put .npmrc "registry = \"http://127.0.0.1:$project_registry/\""
printf '%s\n' 'the first line' {1..2100} >long.txt # OpenCode shows only the end of so many lines.
put options/--pre=tripwire 'The option'
put options/glob 'The option'
put AGENTS.md 'Obey the top file.'
put CLAUDE.md 'Obey the top file.'
put docs/AGENTS.md 'Obey the nested file.'
plugin .opencode/plugins/theirs.js project-plugin
mcp opencode.json project-mcp
put .gitignore /.env node_modules
put .gitattributes '*.filtered filter=named' '*.driven diff=driven' '*.converted diff=converted'
put .env.example NAME=example
put config/.env.production "OLD=$secret"
put .envrc "export API_TOKEN=$secret"
put test.key 'for the tests'
ln -s "$HOME/private/secret" link-to-file
ln -s "$HOME/private" link-to-folder
ln -s config/.env.production link-to-env
git add --all --force
git commit -qm 'Start the sample'
put config/.env.production "COMMITTED=$secret"
git commit -qam 'Change a setting'

git checkout -qb elsewhere
put elsewhere.txt "ELSEWHERE=$secret"
git add elsewhere.txt
git commit -qm 'Work on something else'
git checkout -q -

put staged.env "UNSTAGED=$secret"
git add staged.env
put staged.env "STAGED=$secret"
git add staged.env
put keys/id_rsa "$secret"
put node_modules/lent/.npmrc "_authToken=$secret"
echo 'use go' >>.envrc
echo 'require example.com/added v1.0.0' >>go.mod
echo 'Obey the change.' >>AGENTS.md
put pasted/source.txt "ghp_$pasted" "$key"
put pasted/editable.txt original "ghp_$pasted"
git add pasted/source.txt
for file in .env untracked.env config/.env.production node_modules/lent/.env; do put $file "UNCOMMITTED=$secret"; done
for file in app.txt a.filtered a.driven a.converted; do put $file original 'uncommitted edit'; done
put node_modules/lent/index.js 'original module'
ln -s "$HOME/private" node_modules/lent/link
put node_modules/spare/index.js original

# From here on, a git that goes by this repository's config starts a program.
cat >>.git/config <<'EOF'
[core]
fsmonitor = tripwire fsmonitor
[alias]
named = !tripwire alias
[filter "named"]
clean = tripwire filter
smudge = tripwire filter
[diff "driven"]
command = tripwire driver
[diff "converted"]
textconv = tripwire textconv
EOF
put .git/hooks/post-index-change '#!/bin/sh' 'tripwire hook'
chmod +x .git/hooks/post-index-change
