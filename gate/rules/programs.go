package rules

import (
	"strings"

	"seconder/gate/shell"
)

// A program says what the commands of one form do with their arguments. The
// lists of options in it all take a value.
type program struct {
	form     form
	operands use
	lead     string // the first operand is a pattern or a mode, unless one of these options gives it
	spec     string // other options, for shell.Split
	reads    string
	writes   string
	hosts    string
	orWrites string // what it writes if its arguments name nothing
	orHost   string // what it connects to if its arguments name nothing
}

// A use is what a program does with its operands.
type use int

const (
	named        use = iota // nothing that a rule minds
	read                    // it reads them all
	written                 // it writes them all
	edited                  // it reads and writes them all
	removed                 // it removes them all
	firstWritten            // it reads the others
	copied                  // it writes the last, and reads the others
	moved                   // it writes the last, and reads and removes the others
	synced                  // as copied, but any may be on another machine
	passedOn                // they go to some other program
	archived                // it reads them all, from the folder that -C names
	found                   // they are an expression of find
	hosts                   // it connects to them all
	firstHost               // it connects to the first
	addresses               // it connects to those that look like an address
)

// always is the lead of a program whose first operand is never a file.
const always = "-"

// isOutputOption reports whether an option commonly names what a program writes.
func isOutputOption(name string) bool {
	return strings.HasPrefix(name, "--out") || strings.HasPrefix(name, "--dest") || strings.HasPrefix(name, "--") && strings.HasSuffix(name, "_out") ||
		shell.Listed(`-o --target-dir --dist-dir --site-dir --build-dir --install-dir --cache-dir --prefix --pack-destination --log-file --logfile
			--report --cov-report --html --junitxml --junit-xml --basetemp -coverprofile -cpuprofile -memprofile`, name)
}

const (
	tars = "tar gtar bsdtar"
	seds = "sed gsed"

	tarSpec     = "--exclude -X --exclude-from -T --files-from -I --transform --strip-components --owner --group --mode"
	sedSpec     = "-e --expression -l -i?"
	grepSpec    = "-e --regexp -m -A -B -C -d -D --exclude --exclude-dir --max-count --label"
	awkSpec     = "+ -F -v -e"
	gitShowSpec = "-S -G -I -n --grep --author --format? --pretty?"
	copySpec    = "-S --suffix"
	target      = "-t --target-directory"
	dockerSpec  = "-H --host -c --context --config -l --log-level"
	composeSpec = "-f --file -p --project-name --profile --project-directory --rmi -t --timeout"
	elsewhere   = "another machine"
)

// programs is searched from the top for the first form that fits.
var programs = []program{
	// These look at names, not contents.
	{form: `echo printf test [ true false ls dir tree stat file du df wc cd pushd popd pwd basename dirname realpath readlink
		which type command whereis hash man help set unset export alias read eval trap exit return sleep seq expr ps pgrep
		kill pkill killall lsof tr printenv :`},
	{form: "date", spec: "-d -I? -r", reads: "-f --file"},
	{form: "find", operands: found},

	// Searches and filters.
	{form: "grep egrep fgrep zgrep", operands: read, lead: "-e --regexp -f --file", spec: grepSpec, reads: "-f --file --include"},
	{form: "rg ag ack", operands: read, lead: "-e --regexp -f --file --files",
		spec: "-e --regexp -m -A -B -C -t --type -T -r -M -j --pre", reads: "-f --file -g --glob"},
	{form: seds + ": -i --in-place", operands: edited, lead: "-e --expression -f --file", spec: sedSpec, reads: "-f --file"},
	{form: seds, operands: read, lead: "-e --expression -f --file", spec: sedSpec, reads: "-f --file"},
	{form: "awk gawk: -i --include", operands: written, lead: "-f -e", spec: awkSpec + " -i --include", reads: "-f"},
	{form: "awk gawk mawk nawk", operands: read, lead: "-f -e", spec: awkSpec, reads: "-f"},
	{form: "perl ruby: -i", operands: edited, lead: "-e -E", spec: "+ -e -E -I -M? -m? -i?"},
	{form: "yq: -i --inplace --in-place", operands: written, lead: always},
	{form: "jq yq gojq", operands: read, lead: "-f --from-file", spec: "--arg --argjson --indent -o", reads: "-f --from-file"},
	{form: "sd", operands: written, lead: always, spec: "+"},
	{form: "sort shuf", operands: read, spec: "-k -t -S -n? --key", writes: "-o --output -T"},
	{form: "od nm strings", operands: read},
	{form: "uniq xxd", operands: copied, spec: "-f -s -w -l -g"},
	{form: "split csplit", operands: copied, spec: "-a -b -C -l -n", writes: "-f --prefix"},
	{form: "xargs parallel", spec: shell.XargsSpec, reads: "-a --arg-file"},
	{form: "time strace ltrace", spec: "+ -e -f? -p -s", writes: "-o --output"},
	{form: "script", operands: written, spec: "-c --command"},

	// Making, changing and removing files. What tee writes comes with the command.
	{form: "tee"},
	{form: "rm rmdir unlink shred srm trash trash-put rimraf del-cli", operands: removed, spec: "-n -s"},
	{form: "mkdir mkfifo", operands: written, spec: "-m --mode"},
	{form: "touch truncate fallocate", operands: written, spec: "-d -t -r -s -l -o --date --reference --size --length"},
	{form: "mktemp: -t", writes: "-p"},
	{form: "mktemp: ! -p --tmpdir", operands: written, spec: "--suffix"},
	{form: "mktemp", writes: "-p --tmpdir?"},
	{form: "chmod chown chgrp chattr chflags", operands: written, lead: "--reference -w -x -r -i -a"},
	{form: "xattr setfattr", operands: written, spec: "-m -x -n -v -d -w"},
	{form: "install: -d --directory", operands: written, spec: "-m --mode -o -g"},
	{form: "cp install ditto", operands: copied, spec: copySpec + " -m --mode -o -g --owner --group", writes: target},
	{form: "ln link", operands: copied, spec: copySpec, writes: target, orWrites: "."},
	{form: "mv", operands: moved, spec: copySpec, writes: target},
	{form: "rename", operands: written, lead: always},
	{form: "rsync", operands: synced, spec: "-e --rsh -f --filter --exclude --include --exclude-from --chmod", reads: "--files-from", writes: "--log-file"},
	{form: "scp", operands: synced, spec: "-c -F -i -J -l -o -P -S"},
	{form: "dd", reads: "if=", writes: "of="},
	{form: "patch: ! --dry-run", operands: firstWritten, spec: "-p -F -z -B", reads: "-i --input", writes: "-o --output -d --directory", orWrites: "."},
	{form: "sponge dos2unix unix2dos strip", operands: written},
	{form: "vi vim nvim ex ed nano emacs", operands: edited, spec: "-c --cmd -u --eval"},
	{form: "sqlite3: ! -readonly", operands: firstWritten, spec: "-cmd -separator -readonly! -header! -column! -json! -csv!"},
	{form: "pg_ctl initdb", writes: "-D --pgdata"},
	{form: "convert magick", operands: copied},
	{form: "ffmpeg", operands: copied, spec: "-ss -vf", reads: "-i"},

	// Archives.
	{form: tars + ": -x --extract --get", spec: tarSpec, reads: "-f --file", writes: "-C --directory", orWrites: "."},
	{form: tars + ": -c --create -r --append -u --update", operands: archived, spec: tarSpec + " -C --directory", writes: "-f --file"},
	{form: "unzip: ! -l -p -t -v -Z -c", spec: "-P -x", writes: "-d", orWrites: "."},
	{form: "zip", operands: firstWritten, spec: "-x -i -P"},
	{form: "7z 7za 7zz: x e", writes: "-o", orWrites: "."},
	{form: "7z 7za 7zz: a u d", operands: firstWritten},
	{form: "zipfile tarfile: -e --extract", operands: copied, orWrites: "."},
	{form: "zipfile tarfile: -c --create", operands: firstWritten},
	{form: "ar jar: ! t tv tf tvf x xf xvf p", operands: firstWritten},
	{form: "cpio: -p --pass-through", operands: written},
	{form: "cpio: -i --extract", writes: "-D --directory", orWrites: "."},
	{form: "gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd lz4 pigz: ! -c --stdout -l --list -t --test", operands: edited, writes: "-o"},

	// Keys.
	{form: "ssh-keygen: -y", reads: "-f"},
	{form: "ssh-keygen: ! -l -F", spec: "-t -b -N -C -R", writes: "-f", orWrites: "~/.ssh"},
	{form: "gpg gpg2: --import --gen-key --full-generate-key --quick-generate-key --delete-key",
		operands: read, writes: "--homedir GNUPGHOME=", orWrites: "~/.gnupg"},
	{form: "openssl: s_client s_time", hosts: "-connect -host", orHost: "localhost"},
	{form: "openssl", spec: "-subj", reads: "-in -inkey -key", writes: "-out -keyout"},

	// Git. Its rules tell the forms of branch, tag and config apart by these options.
	{form: "git: grep", operands: read, lead: "-e -f", spec: "-e -m -A -B -C", reads: "-f"},
	{form: "git: diff log show: --stat --name-only --name-status --numstat --quiet: ! -p -u --patch", spec: gitShowSpec, writes: "--output"},
	{form: "git: log rev-list: ! -p -u --patch -L", spec: gitShowSpec, writes: "--output"},
	{form: "git: diff log show blame annotate cat-file diff-tree diff-index diff-files hash-object",
		operands: read, spec: gitShowSpec, reads: "-L --contents", writes: "--output"},
	{form: "git: add stage", operands: read, orWrites: "."},
	{form: "git: apply: ! --check --stat --numstat", writes: "--directory", orWrites: "."},
	{form: "git: mv", operands: moved},
	{form: "git: rm", orWrites: "."},
	{form: "git: archive format-patch", writes: "-o --output --output-directory", hosts: "--remote"},
	{form: "git: bundle: create", operands: firstWritten},
	{form: "git: config", spec: "--type --default --blob", reads: "-f --file"},
	{form: "git: checkout switch", spec: "-b -B -c -C --orphan --conflict -U --unified --inter-hunk-context --pathspec-from-file", orWrites: "."},
	{form: "git: clean: ! -n --dry-run", spec: "-e --exclude", orWrites: "."},
	{form: "git: restore", spec: "-s --source -U --unified --inter-hunk-context --conflict --pathspec-from-file", orWrites: "."},
	{form: "git", spec: "--sort --format -m -e -o"},

	// Formatters and build tools.
	{form: "gofmt goimports gofumpt shfmt prettier: -w --write", operands: written},
	{form: "clang-format autopep8 yapf: -i --in-place", operands: written},
	{form: "black isort rustfmt: ! --check --diff", operands: written, spec: "--config -l --line-length --settings-path"},
	{form: "eslint ruff: --fix", operands: written, spec: "-c --config"},
	{form: "venv virtualenv", operands: written, spec: "-p --python --prompt"},
	{form: "uv: venv init", operands: written, spec: "-p --python"},
	{form: "cargo: new init", operands: written},
	{form: "make gmake ninja: * install uninstall: ! -n --dry-run", spec: "-C -f", writes: "DESTDIR= PREFIX= prefix=", orWrites: "/usr/local"},
	{form: "make gmake ninja: ! -n --dry-run -q", spec: "-f -j? -o", writes: "-C --directory DESTDIR="},
	{form: "cmake: --install", writes: "--prefix DESTDIR=", orWrites: "/usr/local"},
	{form: "cmake", spec: "-D -S -G", writes: "-B --build"},
	{form: "configure"}, // Its --prefix is for a later install.
	{form: "javac sphinx-apidoc coverage mkdocs hugo jekyll", writes: "-d -o --directory --site-dir --destination"},
	{form: "sphinx-build", operands: copied, spec: "-b -M -D -j -c -d"},
	{form: "go: install", writes: "GOBIN=", orWrites: "~/go/bin"},
	{form: "go: env: -w -u", orWrites: "~/.config/go"},
	{form: "go: clean: -modcache", spec: "-modcache!", orWrites: "~/go/pkg"},
	{form: "npm pnpm yarn: config c: set delete rm edit", orWrites: "~/.npmrc"},
	{form: "npm pnpm yarn pip: cache store: clean clear purge prune remove", orWrites: "~/.cache"},
	{form: "pip conda poetry: config: ! list get debug: ! --show --list --local", orWrites: "~/.config"},
	{form: "pyenv rbenv nodenv asdf rustup: global default: ?", orWrites: "~/.config"},
	{form: "conda mamba micromamba: init", orWrites: "~/.bashrc"},
	{form: "defaults: write delete", orWrites: "~/Library"},

	// Tools whose subcommand may come after an option's value.
	{form: "npx bunx", spec: "+ -p --package -c --call"},
	{form: "npm", spec: "--prefix -C -w --workspace --registry --loglevel --cache --userconfig --tag --proxy --https-proxy --noproxy", operands: passedOn},
	{form: "pnpm yarn bun", spec: "-C --dir --cwd --filter -F --registry --loglevel --reporter --proxy --https-proxy", operands: passedOn},
	{form: "cargo", spec: "--config --color -Z --manifest-path -p", writes: "--target-dir --out-dir --root CARGO_TARGET_DIR="},
	{form: "pip uv poetry pdm pipenv", spec: "--python --proxy --cache-dir --log --timeout --directory --project -C", reads: "--env-file"},
	{form: "seconder", spec: "--artifacts --config --format --why --role", operands: passedOn},
	{form: "apt apt-get aptitude dnf yum", spec: "-o -t -c"},
	{form: "docker-compose podman-compose: ! config convert run exec", spec: composeSpec + " --env-file"}, // These do not print the variables.
	{form: "docker-compose podman-compose", spec: composeSpec, reads: "--env-file", operands: passedOn},
	{form: "docker podman nerdctl", spec: dockerSpec + " --file --filter", reads: "--env-file", operands: passedOn},
	{form: "kubectl oc k helm",
		spec: "-n --namespace --context --kubeconfig --kube-context --cluster --user --as -s --server --token --request-timeout -v -f -o --replicas"},

	// Network clients.
	{form: "curl curlie", operands: hosts, orHost: elsewhere, spec: shell.CurlSpec,
		hosts:  "--url -x --proxy --preproxy --socks4 --socks4a --socks5 --socks5-hostname --connect-to --resolve --unix-socket -K --config",
		reads:  "-d --data --data-ascii --data-binary --data-urlencode --json -F --form -T --upload-file --key --cert -E",
		writes: "-o --output --output-dir -D --dump-header -c --cookie-jar --trace --stderr"},
	{form: "wget wget2 aria2c axel", operands: hosts, orHost: elsewhere, spec: shell.WgetSpec, hosts: "-i --input-file -e --execute",
		reads: "--post-file --body-file", writes: "-O --output-document -o --output-file -a -P --directory-prefix"},
	{form: "http https httpie xh xhs", operands: addresses, orHost: elsewhere, hosts: "--proxy", spec: "-a --auth", writes: "-o --output"},
	{form: "nc ncat netcat: -l --listen", orHost: "localhost"},
	{form: "nc ncat netcat telnet", operands: firstHost, orHost: elsewhere, hosts: "-x --proxy", spec: "-w -p -q -i -s -e -c"},
	{form: "ssh autossh mosh sftp ssh-copy-id: ! -G -Q", operands: firstHost, orHost: elsewhere, hosts: "-J", spec: "+ " + shell.SSHSpec},
	{form: "ping ping6 traceroute tracepath mtr", operands: hosts, orHost: elsewhere, spec: "-c -w -W -i -s -t -m"},
	{form: "ab wrk hey siege grpcurl websocat wscat lynx w3m links elinks socat", operands: addresses, orHost: elsewhere, spec: "-n -t -d -H -z"},
	{form: "open xdg-open firefox chromium chromium-browser google-chrome lighthouse", operands: addresses},
	{form: "psql pg_dump pg_restore pg_isready createdb dropdb mysql mariadb mysqldump mysqladmin redis-cli mongo mongosh mongodump",
		operands: addresses, hosts: "-h --host PGHOST=", spec: "-c --command -e --execute --eval -f -U -u -p? -P --port"},
}
