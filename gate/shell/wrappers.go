package shell

import (
	"slices"
	"strings"
)

// A wrapper is a program whose operands are another command.
type wrapper struct {
	names  string
	sub    string // the subcommands that make it a wrapper, if it has any
	spec   string // its options, for Split
	skip   int    // operands of its own before the command
	dir    string // options that name the command's folder
	code   string // options whose value is shell code
	inert  string // options with which it starts nothing
	form   form
	remote bool // the command runs on another machine or in a container
}

// form says how a wrapper reads its operands.
type form int

const (
	asWords     form = iota // one command, word by word
	asLine                  // joined into shell code
	asLines                 // each one as shell code
	afterDashes             // what follows --
	asNothing               // only its code options start anything
)

var wrappers = []wrapper{
	{names: "env", spec: "-u --unset -C --chdir -S --split-string -P -a --argv0", dir: "-C --chdir", code: "-S --split-string"},
	{names: "command", inert: "-v -V"},
	{names: `builtin nohup setsid chronic unbuffer caffeinate busybox toybox fakeroot eatmydata torsocks tsocks torify
		cross-env valgrind rlwrap corepack winpty noglob dbus-run-session catchsegv firejail pkexec run0 xcrun arch ssh-agent`},
	{names: "exec", spec: "-a"},
	{names: "time gtime", spec: "-f --format -o --output"},
	{names: "timeout gtimeout", spec: "-s --signal -k --kill-after", skip: 1},
	{names: "nice ionice", spec: "-n --adjustment -c --class"},
	{names: "stdbuf", spec: "-i -o -e --input --output --error"},
	{names: "taskset chrt chroot faketime setarch gosu su-exec", skip: 1},
	{names: "prlimit numactl unshare setpriv systemd-run systemd-inhibit"},
	{names: "nsenter", spec: "-t --target"},
	{names: "proxychains", spec: "-f"},
	{names: "strace ltrace", spec: "-e -o -p -s -E -u -P -a -I"},
	{names: "perf", sub: "stat record trace", spec: "-e -o -F -r -p"},
	{names: "xvfb-run", spec: "-s --server-args -n --server-num -e -f -w"},
	{names: "retry", spec: "-t --times -d --delay"},
	{names: "entr"},
	{names: "sshpass", spec: "-p -f -d"},
	{names: "sudo doas", spec: "-u --user -g --group -h -p -C -D --chdir -R -T -U", dir: "-D --chdir", inert: "-l -e"},
	{names: "su runuser sg script nix-shell", spec: "-c --command --run -s -u", code: "-c --command --run", form: asNothing},
	{names: "flock", spec: "-w --timeout -E -c --command", skip: 1, code: "-c --command"},
	{names: "watch", spec: "-n --interval", form: asLine},
	{names: "watchexec", spec: "-e --exts -w --watch -i --ignore", form: asLine},
	{names: "nodemon", spec: "-x --exec", code: "-x --exec", form: asNothing},
	{names: "hyperfine", spec: "-w --warmup -r --runs -p --prepare -s --setup -c --cleanup -n --export-json --export-markdown",
		code: "-p --prepare -s --setup -c --cleanup", form: asLines},
	{names: "concurrently", spec: "-n --names -c -p", form: asLines},
	{names: "tmux", sub: "new new-session new-window neww split-window run-shell", spec: "-s -n -c -t -x -y", form: asLine},
	{names: "screen", spec: "-S -c -t"},
	{names: "tar gtar", spec: "--to-command -I --use-compress-program", code: "--to-command -I --use-compress-program", form: asNothing},
	{names: "rg", spec: "--pre", code: "--pre", form: asNothing},
	{names: "npx pnpx bunx uvx", spec: "-p --package -c --call --from --with --python", code: "-c --call"},
	{names: "npm pnpm yarn bun", sub: "exec x dlx", code: "-c --call",
		spec: "--package -c --call --prefix -C --dir --filter -F --workspace --cwd"},
	{names: "uv poetry pipenv pdm hatch rye pixi pipx",
		sub: "run", spec: "--with --python -p --project --directory --group --extra --package --env-file --spec -C -e", dir: "--directory"},
	{names: "conda mamba micromamba", sub: "run", spec: "-n --name -p --prefix --cwd", dir: "--cwd"},
	{names: "bundle pyenv rbenv nodenv asdf opam stack cabal composer", sub: "exec"},
	{names: "direnv nvm", sub: "exec", skip: 1},
	{names: "rustup", sub: "run", skip: 1},
	{names: "mise rtx fnm", sub: "exec x", form: afterDashes},
	{names: "dotenv gdb lldb bwrap aws-vault op doppler devbox", form: afterDashes},
	{names: "ssh autossh", spec: SSHSpec + " -M", skip: 1, form: asLine, inert: "-G -N -Q -O", remote: true},
	{names: "kubectl oc", sub: "exec", spec: "-n --namespace --context --kubeconfig", form: afterDashes, remote: true},
	{names: "docker podman nerdctl docker-compose podman-compose", sub: "exec", skip: 1, remote: true,
		spec: "-H --host --context -f --file -p --project-name --profile --env-file -e --env -u --user -w --workdir --index"},
	{names: "ansible", spec: "-a --args", code: "-a --args", form: asNothing, remote: true},
}

// unwrap follows the commands that c starts, and reports whether c is a wrapper.
func (w *walker) unwrap(c *Command) bool {
	name := c.Name()
	switch name {
	case "xargs", "parallel":
		w.xargs(c)
	case "find":
		w.find(c)
	case "fd", "fdfind":
		w.fd(c)
	case "git":
		w.git(c)
	default:
		if i := slices.IndexFunc(wrappers, func(r wrapper) bool { return Listed(r.names, name) }); i >= 0 {
			wrappers[i].follow(w, c)
		}
	}
	return c.Wrapper
}

func (r wrapper) follow(w *walker, c *Command) {
	spec := "+ " + r.spec
	if r.form == asNothing || r.form == asLines {
		spec = r.spec
	}
	a := Split(c.Args[1:], spec)
	if r.remote && r.sub != "" && Listed("compose container", a.Operand(0)) {
		a = Split(a.Operands[1:], spec)
	}
	if r.sub != "" && !Listed(r.sub, a.Operand(0)) {
		return
	}
	// Options may also follow the subcommand and the wrapper's own operands.
	for range r.skip + min(len(r.sub), 1) {
		rest := Split(a.Operands[min(1, len(a.Operands)):], spec)
		a = Arguments{append(a.Options, rest.Options...), rest.Operands}
	}
	if a.Has(r.inert) {
		return
	}
	start := func() {
		defer w.restore(w.frame)
		if r.remote {
			w.remote = true
			w.enterFolder(Unknown)
		}
		for _, dir := range a.Values(r.dir) {
			w.enterFolder(dir)
		}
		r.start(w, c, a)
	}
	if Listed("command builtin", c.Name()) {
		start()
	} else {
		w.isolated(start)
	}
}

func (r wrapper) start(w *walker, c *Command, a Arguments) {
	words := a.Operands
	if c.Name() == "env" {
		for _, name := range a.Values("-u --unset") {
			w.unset(name)
		}
		if a.Has("-i --ignore-environment") || a.Operand(0) == "-" {
			for _, name := range w.exports {
				w.unset(name)
			}
		}
	}
	for _, code := range a.Values(r.code) {
		if r.form == asWords {
			code, words = code+" "+Quote(words), nil
		}
		w.childShell(c, code, nil)
	}
	switch r.form {
	case asNothing:
	case asLine:
		if len(words) == 0 && r.remote {
			words = []string{"sh"} // It reads stdin.
		}
		w.start(c, joined(words))
	case asLines:
		for _, line := range words {
			w.childShell(c, line, nil)
		}
	case afterDashes:
		if i := slices.IndexFunc(c.Args, OneOf("-- --args")); i > 0 {
			w.start(c, c.Args[i+1:])
		}
	case asWords:
		for ; len(words) > 0 && (words[0] == "-" || strings.Contains(words[0], "=")); words = words[1:] {
			w.export(words[:1])
		}
		w.start(c, words)
	}
}

// joined returns the command of a wrapper that joins its words into shell code.
// After sh -c, what counts is the code that was meant, which joining would split up.
func joined(words []string) []string {
	for i := 0; i+1 < len(words); i++ {
		if LanguageOf(words[i]) != "" && strings.HasPrefix(words[i+1], "-") && !strings.ContainsAny(strings.Join(words[:i], ""), " ;&|") {
			return words
		}
	}
	return []string{"sh", "-c", strings.Join(words, " ")}
}

// start follows args as a command that c starts.
func (w *walker) start(c *Command, args []string) {
	if len(args) > 0 {
		c.Wrapper = true
		w.run(args)
	}
}
