// Package egress is the one way out of a sandbox: an HTTP proxy that admits only the hosts that
// the user named, and forwarders to the services that they lend. Start with Parse.
//
// It does not look inside a connection, so any data can leave to a host that it admits.
package egress

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Registries is the name that stands for the user's package registries.
const Registries = "registries"

// Policy says what commands may reach. The zero Policy admits nothing.
type Policy struct {
	Hosts      []string // as host:port
	Services   []uint16 // ports of the user's own machine
	Registries bool
}

// Parse reads the values of --network. Its error says what is wanted in place of a bad one.
func Parse(names []string) (p Policy, err error) {
	for _, name := range names {
		host, port, err := net.SplitHostPort(name)
		number, _ := strconv.ParseUint(port, 10, 32)
		ports := []string{strconv.FormatUint(number, 10)}
		if err != nil {
			host, number, ports = name, 443, []string{"443", "80"}
		}
		host = canonical(host)
		ip, notIP := netip.ParseAddr(host)
		switch {
		case name == Registries:
			p.Registries = true
		case number < 1 || number > 65535 || notIP != nil && !isHostName(host):
			return p, errors.New("HOST, HOST:PORT, localhost:PORT or registries, with no scheme, path or wildcard")
		case isLocal(host) && err != nil:
			return p, errors.New("the port of the service to lend too, as in localhost:5432")
		case isLocal(host):
			p.Services = with(p.Services, uint16(number))
		case notIP == nil && !isPublic(ip):
			return p, errors.New("a public address; forward a private one to a port of this machine, and name localhost:PORT")
		default:
			for _, port := range ports {
				p.Hosts = with(p.Hosts, net.JoinHostPort(host, port))
			}
		}
	}
	return p, nil
}

// Open reports whether the Policy admits anything.
func (p Policy) Open() bool { return p.Registries || len(p.Hosts)+len(p.Services) > 0 }

func with[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

func canonical(host string) string { return strings.TrimSuffix(strings.ToLower(host), ".") }

func isHostName(host string) bool {
	return len(host) <= 253 && !slices.ContainsFunc(strings.Split(host, "."), func(label string) bool {
		return label == "" || label[0] == '-' || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-_") != ""
	})
}

func isLocal(host string) bool { return host == "localhost" || host == "127.0.0.1" || host == "::1" }

// isPublic reports whether an address is neither this machine's loopback nor one of a private or link-local network.
func isPublic(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) }
	if bytes := ip.As16(); within("64:ff9b::/96") { // NAT64 leads to the IPv4 address at its end.
		return isPublic(netip.AddrFrom4([4]byte(bytes[12:])))
	}
	return ip.IsGlobalUnicast() && !ip.IsPrivate() &&
		!slices.ContainsFunc([]string{"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "240.0.0.0/4", "::/96", "64:ff9b:1::/48", "fec0::/10"}, within)
}
