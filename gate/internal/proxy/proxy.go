// Package proxy tells from a command's words whether it would take the required
// proxy, and tests that proxy. Start with RouteOf.
//
// It reads no client's own settings, such as .curlrc or the address of a git
// remote. Only a firewall can make sure of a route.
package proxy

import (
	"fmt"
	"net/url"
	"path"
	"slices"
	"strings"

	"seconder/gate/policy"
	"seconder/gate/rules"
	"seconder/gate/shell"
	"seconder/internal/environ"
)

// A Route is what rules know of a command's way to the network. Those of several commands are joined with |.
type Route uint8

// The parts of a Route.
const (
	Local   Route = 0         // no network
	Network Route = 1 << iota // it uses the network; through the proxy, unless Direct or Open
	Trusted                   // under a wrapper that supplies the proxy
	Direct                    // past the proxy
	Open                      // rules cannot tell
)

// Has reports whether r holds part.
func (r Route) Has(part Route) bool { return r&part != 0 }

func (r Route) String() string {
	switch {
	case r.Has(Direct):
		return "bypasses the proxy"
	case r.Has(Open):
		return "left to the judge"
	case r.Has(Network):
		return "takes the proxy"
	}
	return "no network"
}

// Denial is the decision on a command that bypasses the proxy.
func Denial(p policy.Proxy) rules.Decision {
	return rules.Decision{Effect: rules.Deny, Rule: "required_proxy", Reason: fmt.Sprintf("Rule matched: required_proxy = %q", Address(p))}
}

// Address returns the required proxy as a model may see it: without its password.
func Address(p policy.Proxy) string {
	if u := policy.ProxyURL(p.Required); u != nil && u.User != nil {
		return u.Redacted()
	}
	return p.Required
}

// offline are programs that reach no network, unless the rules say so. A script may borrow such a name.
const offline = `: [ [[ basename cat cd chmod cmp comm cp cut date declare df diff dirname du echo env exit export false file find
	git grep gzip head id jq ln local ls mkdir mktemp mv popd printenv printf pushd pwd read readlink realpath return rg rm rmdir sed seq set
	sha256sum shift sleep sort stat tail tee test touch tr tree true type uname uniq unset unzip wc which whoami`

// RouteOf returns a command's Route. The inherited variables can undo a proxy
// but not supply one: the command may run with others than the gate.
func RouteOf(c shell.Command, p policy.Proxy, inherited environ.Vars) Route {
	network := rules.UsesNetwork(c)
	client := slices.IndexFunc(clients, func(cl client) bool { return shell.Listed(cl.names, c.Name()) })
	switch {
	case len(c.Args) > 0 && slices.ContainsFunc(p.TrustedPrefixes, func(prefix string) bool { return wrapped(c, prefix) }):
		return Network | Trusted
	case slices.ContainsFunc(c.Accesses, func(a shell.Access) bool { return a.Mode == shell.Connect }):
		return Network | Open
	case client >= 0 && network:
		return Network | clients[client].route(call{c, p.Required, inherited})
	case network:
		return Network | Open
	case c.Wrapper, len(c.Args) == 0, shell.Listed(offline, c.Name()) && (c.Script == nil || path.IsAbs(c.Args[0])),
		client >= 0 && len(c.Args) == 2 && shell.Listed("--help --version", c.Args[1]):
		return Local
	}
	return Open
}

// wrapped reports whether c starts with prefix, or is started by the program that prefix names.
func wrapped(c shell.Command, prefix string) bool {
	wrapper := shell.Command{Args: strings.Fields(prefix)}
	return strings.HasPrefix(c.Source, prefix) || strings.HasPrefix(c.String(), prefix) ||
		len(wrapper.Args) == 1 && slices.Contains(c.Via, wrapper.Name())
}

// same reports whether two addresses name one proxy.
func same(a, b string) bool {
	one, other := policy.ProxyURL(a), policy.ProxyURL(b)
	return one != nil && other != nil && one.Scheme == other.Scheme && host(one) == host(other) && one.Port() == other.Port()
}

func host(u *url.URL) string {
	if name := strings.ToLower(u.Hostname()); name != "localhost" {
		return name
	}
	return "127.0.0.1"
}
