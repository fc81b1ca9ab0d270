package egress

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"seconder/internal/environ"
	"seconder/internal/environ/need"
)

func TestParse(t *testing.T) {
	p, err := Parse([]string{"Example.test.", "db.test:05432", "localhost:80", "127.0.0.1:80", "[::1]:81", "192.0.2.1:22", "registries"})
	if want := "{[example.test:443 example.test:80 db.test:5432 192.0.2.1:22] [80 81] true}"; fmt.Sprint(p) != want || err != nil {
		t.Errorf("got %v and %v, want %s", p, err, want)
	}
	for want, names := range map[string][]string{
		"no scheme":      {"", "*", "*.a.test", "https://a.test", "a.test/x", "a.test:", "a.test:0", "a.test:65536", "a.test:http", "a b", "a..b", "u@a.test", "a,b", ":80", "a\u00a0"},
		"the port":       {"localhost", "127.0.0.1"},
		"public address": {"10.0.0.1:80", "[fe80::1]:80", "0.0.0.0:80", "127.0.0.2:80"},
	} {
		for _, name := range names {
			if _, err := Parse([]string{name}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%q: got %v, want %q", name, err, want)
			}
		}
	}
}

// stubbed returns a Proxy that resolves every name to ips, and notes the addresses that it would connect to.
func stubbed(t *testing.T, env environ.Vars, ips ...string) (*Proxy, *[]string) {
	policy, err := Parse([]string{"named.test"})
	if err != nil {
		t.Fatal(err)
	}
	p, tried := New(policy, env, func(string, error) error { return nil }), new([]string)
	p.resolve = func(context.Context, string, string) (all []netip.Addr, _ error) {
		for _, ip := range ips {
			all = append(all, netip.MustParseAddr(ip))
		}
		return all, nil
	}
	p.connect = func(_ context.Context, _, address string) (net.Conn, error) {
		*tried = append(*tried, address)
		return nil, errors.ErrUnsupported
	}
	return p, tried
}

func TestANameWithAPrivateAddressIsRefusedUnlessItIsARegistry(t *testing.T) {
	for _, ip := range strings.Fields(`10.1.2.3 172.16.0.1 192.168.0.1 169.254.1.1 127.0.0.1 0.0.0.0 0.1.2.3 100.64.0.1 224.0.0.1 255.255.255.255
		::1 :: fe80::1%eth0 fd00::1 ::ffff:10.0.0.1 64:ff9b::a00:1`) {
		p, tried := stubbed(t, nil, "192.0.2.1", ip)
		if _, err := p.dial(t.Context(), "named.test:443"); !strings.Contains(err.Error(), "private or link-local") || len(*tried) > 0 {
			t.Errorf("%s: got %v after trying %q", ip, err, *tried)
		}
		p.Sources.admit("https://named.test")
		if _, _ = p.dial(t.Context(), "named.test:443"); len(*tried) != 2 {
			t.Errorf("%s: tried %q for a registry", ip, *tried)
		}
	}
}

func TestOnlyANamedHostAndPortIsTriedAndByTheAddressThatWasChecked(t *testing.T) {
	p, tried := stubbed(t, nil, "192.0.2.1")
	for _, address := range []string{"named.test:22", "sub.named.test:443", "named.test.other.test:443", "192.0.2.1:443", "localhost:443", "named.test", "", "NAMED.test.:443"} {
		_, _ = p.dial(t.Context(), address)
	}
	if !slices.Equal(*tried, []string{"192.0.2.1:443"}) {
		t.Errorf("tried %q", *tried)
	}
}

// serve starts the Proxy with all its connections going to a server of the test's, and returns a function that talks to it.
func serve(t *testing.T, p *Proxy, handler http.HandlerFunc) func(request string) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	p.connect = func(context.Context, string, string) (net.Conn, error) {
		return net.Dial("tcp", server.Listener.Addr().String())
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	go p.Serve(t.Context(), listener, func(error) {})
	return func(request string) string {
		conn, err := net.Dial("tcp", listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		fmt.Fprint(conn, request)
		answer, _ := io.ReadAll(conn)
		return string(answer)
	}
}

func TestTunnelsAndPlainRequestsAreCarriedOrRefusedAndLogged(t *testing.T) {
	p, _ := stubbed(t, nil, "192.0.2.1")
	log := make(chan string, 1)
	p.Log = func(address string, err error) error { log <- fmt.Sprint(address, " ", err == nil); return nil }
	ask := serve(t, p, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "served ", r.URL.Path) })
	for _, c := range []struct{ request, answer, logged string }{
		{"CONNECT named.test:443 HTTP/1.0\r\n\r\nGET /inner HTTP/1.0\r\n\r\n", "served /inner", "named.test:443 true"},
		{"GET http://named.test/plain HTTP/1.0\r\n\r\n", "served /plain", "named.test:80 true"},
		{"CONNECT other.test:443 HTTP/1.0\r\nHost: named.test:443\r\n\r\n", "is not among the hosts", "other.test:443 false"},
		{"GET http://other.test/ HTTP/1.0\r\nHost: named.test\r\n\r\n", "403 Forbidden", "other.test:80 false"},
	} {
		if answer, logged := ask(c.request), <-log; !strings.Contains(answer, c.answer) || logged != c.logged {
			t.Errorf("%q: got %q, and logged %q", c.request, answer, logged)
		}
	}
	p.Log = func(string, error) error { return os.ErrPermission }
	if _, err := p.dial(t.Context(), "named.test:443"); !errors.Is(err, os.ErrPermission) {
		t.Errorf("a connection that could not be logged gave %v", err)
	}
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	p, _ := stubbed(t, environ.Vars{"https_proxy=http://me:word@proxy.test:3128"})
	ask := serve(t, p, func(w http.ResponseWriter, r *http.Request) {
		conn, _, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprintf(conn, "HTTP/1.1 200 OK\r\n\r\n%s %s %s ", r.Method, r.Host, r.Header.Get("Proxy-Authorization"))
		line, _ := bufio.NewReader(conn).ReadString('\n')
		fmt.Fprint(conn, line)
	})
	if answer := ask("CONNECT named.test:443 HTTP/1.0\r\n\r\nhello\n"); !strings.HasSuffix(answer, "CONNECT named.test:443 Basic bWU6d29yZA== hello\n") {
		t.Errorf("got %q", answer)
	}
}

func TestRegistriesAreWhatTheUsersToolsAreSetUpFor(t *testing.T) {
	for _, program := range []string{"go", "npm", "python3", "cargo", "mvn"} {
		need.Program(t, program)
	}
	home := t.TempDir()
	for name, text := range map[string]string{
		".npmrc":              "registry=https://me:hidden@npm.test/\r\n@own:registry=http://localhost:4873\r\n",
		"pip.conf":            "[global]\nindex-url = https://me:hidden@pip.test/simple\nextra-index-url = https://extra.test:8443/simple\n",
		".cargo/config.toml":  "source.crates-io.replace-with = 'm'\nsource.m.registry = 'sparse+http://cargo.test/index/'\n",
		".m2/settings.xml":    "<settings><mirrors><mirror><id>own</id><url>https://maven.test/all</url><mirrorOf>*</mirrorOf></mirror></mirrors></settings>",
		"elsewhere/.keep.txt": "",
	} {
		path := filepath.Join(home, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	p, _ := stubbed(t, nil, "192.0.2.1")
	serve(t, p, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"dl": "https://crates.test/{crate}"}`) })
	err := p.FindRegistries(t.Context(), environ.Vars(os.Environ()).Only("PATH", "HOME", "RUSTUP_HOME", "PYENV_ROOT", "JAVA_HOME").With(
		"GOPROXY=https://me:hidden@go.test|https://second.test,direct", "GOSUMDB=sum.test", "npm_config_userconfig="+home+"/.npmrc",
		"PIP_CONFIG_FILE="+home+"/pip.conf", "CARGO_HOME="+home+"/.cargo", "MAVEN_OPTS=-Duser.home="+home), home+"/elsewhere")
	s := p.Sources
	slices.Sort(s.Hosts)
	const want = "[cargo.test:80 crates.test:443 extra.test:8443 go.test:443 localhost:4873 maven.test:443 npm.test:443 pip.test:443 second.test:443 sum.test:443]"
	if err != nil || fmt.Sprint(s.Hosts) != want || strings.Contains(fmt.Sprint(s), "hidden") || s.MavenID != "own" || s.Cargo != "http://cargo.test/index/" ||
		!slices.Equal(p.Ports(), []uint16{4873}) ||
		environ.Vars(s.Variables).Get("GOPROXY") != "https://go.test|https://second.test,direct" {
		t.Errorf("got %+v and %v", s, err)
	}
}
