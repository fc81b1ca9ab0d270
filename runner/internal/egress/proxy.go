package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/net/http/httpproxy"

	"seconder/internal/environ"
)

// Proxy carries the connections that a Policy admits. It is safe for concurrent use.
type Proxy struct {
	Policy
	Sources Sources                               // the user's registries, if the Policy admits them
	Log     func(address string, err error) error // records each connection, or why it was not made; what it cannot record is not used

	upstream func(*url.URL) (*url.URL, error)
	resolve  func(ctx context.Context, network, host string) ([]netip.Addr, error)
	connect  func(ctx context.Context, network, address string) (net.Conn, error)
}

var errRefused = errors.New("is refused")

// New returns a Proxy that goes by the user's own proxy variables.
func New(policy Policy, env environ.Vars, log func(address string, err error) error) *Proxy {
	return &Proxy{
		Policy: policy, Log: log, resolve: net.DefaultResolver.LookupNetIP, connect: (&net.Dialer{Timeout: 20 * time.Second}).DialContext,
		upstream: (&httpproxy.Config{
			HTTPSProxy: cmp.Or(env.Get("HTTPS_PROXY"), env.Get("https_proxy")), NoProxy: cmp.Or(env.Get("NO_PROXY"), env.Get("no_proxy")),
		}).ProxyFunc(),
	}
}

// Ports returns the ports of this machine that commands may reach: the lent services, and registries that run here.
func (p *Proxy) Ports() []uint16 {
	ports := slices.Clone(p.Services)
	for _, address := range p.Sources.Hosts {
		host, port, _ := net.SplitHostPort(address)
		if number, err := strconv.ParseUint(port, 10, 16); err == nil && isLocal(host) {
			ports = with(ports, uint16(number))
		}
	}
	return ports
}

// Serve speaks the proxy protocol on a listener until ctx ends. It gives the reason for each refusal to tell.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, tell func(error)) {
	fail := func(w http.ResponseWriter, _ *http.Request, err error) {
		tell(err)
		status := http.StatusBadGateway
		if errors.Is(err, errRefused) {
			status = http.StatusForbidden
		}
		http.Error(w, "seconder: "+err.Error(), status)
	}
	quiet := log.New(io.Discard, "", 0)
	plain := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, ErrorHandler: fail, ErrorLog: quiet, Transport: p.transport()}
	server := &http.Server{ErrorLog: quiet, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodConnect {
			plain.ServeHTTP(w, r)
			return
		}
		remote, err := p.dial(ctx, r.URL.Host)
		if err != nil {
			fail(w, r, err)
			return
		}
		defer remote.Close()
		if client, buffered, err := http.NewResponseController(w).Hijack(); err == nil {
			early, _ := buffered.Peek(buffered.Reader.Buffered())
			_, _ = remote.Write(early) // If either has hung up, join returns at once.
			_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
			join(ctx, client, remote)
		}
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	_ = server.Serve(listener)
}

// Forward joins each connection to a listener with this port of the user's machine, until ctx ends.
func (p *Proxy) Forward(ctx context.Context, listener net.Listener, port uint16, tell func(error)) {
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		go func() {
			defer client.Close()
			if remote, err := p.dial(ctx, fmt.Sprint("localhost:", port)); err != nil {
				tell(err)
			} else {
				join(ctx, client, remote)
			}
		}()
	}
}

func (p *Proxy) transport() *http.Transport {
	return &http.Transport{DisableKeepAlives: true, DisableCompression: true, DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
		return p.dial(ctx, address)
	}}
}

// dial makes every connection that the Proxy has, if it is admitted, and logs it.
func (p *Proxy) dial(ctx context.Context, address string) (conn net.Conn, err error) {
	host, port, _ := net.SplitHostPort(address)
	host = canonical(host)
	address = net.JoinHostPort(host, port)
	defer func() {
		if logErr := p.Log(address, err); logErr != nil && err == nil {
			conn, err = nil, errors.Join(fmt.Errorf("log the connection: %w", logErr), conn.Close())
		}
	}()
	if isLocal(host) && slices.ContainsFunc(p.Ports(), func(lent uint16) bool { return fmt.Sprint(lent) == port }) {
		return p.connect(ctx, "tcp", "localhost:"+port)
	}
	registry := slices.Contains(p.Sources.Hosts, address)
	if !registry && !slices.Contains(p.Hosts, address) {
		return nil, fmt.Errorf("%.300q is not among the hosts that the user named with --network, and %w; do without it, and say in your answer that it is needed", address, errRefused)
	}
	ips, err := p.resolve(ctx, "ip", host)
	if !registry && slices.ContainsFunc(ips, func(ip netip.Addr) bool { return !isPublic(ip) }) {
		return nil, fmt.Errorf("%s %w, since it resolves to a private or link-local address", host, errRefused)
	}
	if upstream, _ := p.upstream(&url.URL{Scheme: "https", Host: address}); upstream != nil {
		return p.tunnel(ctx, upstream, address) // Behind a proxy, names often do not resolve.
	}
	err = cmp.Or(err, errors.New(host+" has no address"))
	for _, ip := range ips { // not the name, which could resolve otherwise a second time
		if conn, err = p.connect(ctx, "tcp", net.JoinHostPort(ip.Unmap().String(), port)); err == nil {
			break
		}
	}
	return conn, err
}

// tunnel connects through the user's own proxy, whose password commands never see.
func (p *Proxy) tunnel(ctx context.Context, proxy *url.URL, address string) (net.Conn, error) {
	conn, err := p.connect(ctx, "tcp", addressOf(proxy))
	if err != nil {
		return nil, err
	}
	if proxy.Scheme == "https" {
		conn = tls.Client(conn, &tls.Config{ServerName: proxy.Hostname()})
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if password, _ := proxy.User.Password(); proxy.User != nil {
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(proxy.User.Username()+":"+password)))
	}
	_ = request.Write(conn) // If this fails, so does the reading.
	//nolint:bodyclose // The body is the tunnel.
	response, err := http.ReadResponse(bufio.NewReader(oneByte{conn}), request)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("the user's own proxy answered %d for %s", response.StatusCode, address)
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

// oneByte keeps a buffered reader from taking what follows the proxy's answer.
type oneByte struct{ io.Reader }

func (r oneByte) Read(into []byte) (int, error) { return r.Reader.Read(into[:1]) }

func addressOf(u *url.URL) string {
	return net.JoinHostPort(canonical(u.Hostname()), cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme]))
}

// join copies both ways until both sides have finished or ctx ends, and closes them.
func join(ctx context.Context, a, b net.Conn) {
	hangUp := func() { _, _ = a.Close(), b.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	done := make(chan struct{})
	carry := func(to, from net.Conn) {
		_, err := io.Copy(to, from)
		if half, ok := to.(interface{ CloseWrite() error }); err != nil || !ok || half.CloseWrite() != nil {
			hangUp()
		}
		done <- struct{}{}
	}
	go carry(a, b)
	go carry(b, a)
	<-done
	<-done
}
