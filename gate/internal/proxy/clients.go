package proxy

import (
	"cmp"
	"slices"
	"strings"

	"seconder/gate/shell"
	"seconder/internal/environ"
)

// A client is a program whose ways of choosing a proxy are known. Its lists are
// separated by spaces, and SCHEME stands for http or https, in that case.
type client struct {
	names     string
	valued    string // its options that take a value, for shell.Split
	options   string // name the proxy; the last one counts
	override  string // names it too, and counts before those
	settings  string // take a KEY=VALUE, of which...
	key       string // ...this one names the proxy
	variables string // name the proxy, if no option does; the first one counts
	undo      string // options that take some traffic past it
	opaque    string // options after which the words no longer tell
	scheme    string // of an operand that has none, if all operands are addresses
}

var clients = []client{{
	names:     "curl",
	valued:    shell.CurlSpec,
	options:   "-x --proxy --socks4 --socks4a --socks5 --socks5-hostname",
	variables: "scheme_proxy HTTPS_PROXY all_proxy ALL_PROXY",
	undo:      "--noproxy",
	opaque:    "-K --config -: --next --proxy1.0 --preproxy --proto-default",
	scheme:    "http",
}, {
	names:     "wget",
	valued:    shell.WgetSpec,
	settings:  "-e --execute",
	key:       "scheme_proxy",
	variables: "scheme_proxy",
	undo:      "--no-proxy",
	opaque:    "-i --input-file --config",
	scheme:    "http",
}, {
	names:     "git",
	valued:    "-c -C -b -o --config --depth --filter",
	settings:  "-c --config",
	key:       "http.proxy",
	variables: "scheme_proxy HTTPS_PROXY all_proxy ALL_PROXY",
	opaque:    "--config-env",
}, {
	names:     "pip",
	valued:    "-r -c -i -t --proxy",
	options:   "--proxy",
	variables: "PIP_PROXY scheme_proxy SCHEME_PROXY all_proxy ALL_PROXY",
	opaque:    "--isolated",
}, {
	names:     "npm npx pnpm yarn",
	valued:    "--proxy --https-proxy --noproxy",
	options:   "--proxy",
	override:  "--https-proxy",
	variables: "npm_config_https_proxy npm_config_proxy https_proxy HTTPS_PROXY",
	undo:      "--noproxy --no-proxy --no-https-proxy",
}, {
	names:     "cargo gh go uv",
	variables: "HTTPS_PROXY https_proxy",
}}

// A call is a command that must take the required proxy.
type call struct {
	shell.Command
	required  string
	inherited environ.Vars
}

// route returns Direct, Open, or neither if every address goes through the proxy.
func (cl client) route(c call) (route Route) {
	args := shell.Split(c.Args[1:], cl.valued)
	addresses := slices.Concat(args.Operands, args.Values("--url"))
	if args.Has(cl.undo) || cl.names == "git" && overSSH(args.Operands) || c.exempts(addresses) {
		return Direct
	}
	for _, scheme := range cl.schemes(addresses) {
		switch proxy := cl.proxy(c, args, scheme); {
		case same(proxy, c.required) && scheme != "ssh":
		case !shell.Known(proxy):
			route = Open
		default:
			return Direct
		}
	}
	// A word whose start is not known may be any option.
	if _, ok := last(args, cl.opaque); ok || slices.ContainsFunc(addresses, func(a string) bool { return strings.HasPrefix(a, shell.Unknown) }) {
		return Open
	}
	return route
}

// overSSH reports whether the remote after git's subcommand is host:path. Later operands of that form are refspecs.
func overSSH(operands []string) bool {
	if len(operands) < 2 {
		return false
	}
	host, path, ok := strings.Cut(operands[1], ":")
	return ok && !strings.Contains(host, "/") && !strings.HasPrefix(path, "//")
}

// last returns the last of the named options. It takes no abbreviation: --proxy is not short for --proxy1.0.
func last(args shell.Arguments, names string) (shell.Option, bool) {
	for _, o := range slices.Backward(args.Options) {
		if shell.Listed(names, o.Name) {
			return o, true
		}
	}
	return shell.Option{}, false
}

// schemes returns the protocols that the client would speak. Those that take no proxy count as ssh.
func (cl client) schemes(addresses []string) (schemes []string) {
	for _, address := range addresses {
		scheme, _, isURL := strings.Cut(strings.ToLower(address), "://")
		login, _, hasColon := strings.Cut(address, ":")
		switch scheme = strings.TrimPrefix(scheme, "git+"); {
		case isURL && scheme == "git":
			schemes = append(schemes, "ssh")
		case isURL:
			schemes = append(schemes, scheme)
		case cl.scheme != "":
			schemes = append(schemes, cl.scheme)
		case hasColon && strings.Index(strings.TrimSuffix(login, "@npm"), "@") > 0: // user@host:path, but not npm's alias@npm:name
			schemes = append(schemes, "ssh")
		}
	}
	if schemes == nil {
		return []string{"https"}
	}
	slices.Sort(schemes)
	return slices.Compact(schemes)
}

// proxy returns the address that the client would use for a scheme, or "".
func (cl client) proxy(c call, args shell.Arguments, scheme string) string {
	names := strings.NewReplacer("scheme", scheme, "SCHEME", strings.ToUpper(scheme))
	if o, ok := last(args, cl.override); ok {
		return o.Value
	}
	if o, ok := last(args, cl.options); ok {
		if socks, ok := strings.CutPrefix(o.Name, "--socks"); ok && !strings.Contains(o.Value, "://") {
			return "socks" + strings.Replace(socks, "-hostname", "h", 1) + "://" + o.Value
		}
		return o.Value
	}
	var set []string
	for _, setting := range args.Values(cl.settings) {
		key, value, _ := strings.Cut(strings.ReplaceAll(setting, " ", ""), "=")
		switch key = strings.ToLower(key); {
		case key == names.Replace(cl.key):
			set = append(set, value)
		case key == "use_proxy" && shell.Listed("on yes 1", value), shell.Listed("http_proxy https_proxy ftp_proxy", key):
		case strings.HasSuffix(key, "proxy") && !same(value, c.required):
			return "" // use_proxy=off, no_proxy, or another proxy for one remote
		}
	}
	if set != nil {
		return set[len(set)-1]
	}
	if len(c.Env) > 0 && slices.ContainsFunc(c.Via, shell.OneOf("doas su sudo")) {
		return shell.Unknown // Their own settings say which variables they pass on.
	}
	for name := range strings.FieldsSeq(names.Replace(cl.variables)) {
		if name == "HTTPS_PROXY" && scheme != "https" {
			continue
		}
		own, inherited := c.Env.Get(name), c.inherited.Get(name)
		if own != "" || inherited != "" && !same(inherited, c.required) {
			return cmp.Or(own, inherited)
		}
	}
	return ""
}

// exempts reports whether no_proxy may take an address past the proxy, as it does even after curl's --proxy.
func (c call) exempts(addresses []string) bool {
	vars := slices.Concat(c.inherited, c.Env)
	list := vars.Get("no_proxy") + "," + vars.Get("NO_PROXY") + "," + vars.Get("npm_config_noproxy")
	for _, name := range strings.FieldsFunc(strings.ToLower(list), func(r rune) bool { return r == ',' || r == ' ' }) {
		named := slices.ContainsFunc(addresses, func(a string) bool { return strings.Contains(strings.ToLower(a), strings.TrimLeft(name, "*.")) })
		// A package manager's hosts are not among its words, so a line that names any but this machine undoes the proxy.
		own := slices.ContainsFunc(c.Env, func(pair string) bool { return strings.Contains(strings.ToLower(pair), name) })
		if name == "*" || named || own && !shell.Listed("localhost 127.0.0.1 ::1", name) {
			return true
		}
	}
	return false
}
