package sandbox

import (
	"context"
	"fmt"
	"html"
	"net"
	"path/filepath"
	"runtime"
	"strings"
)

func (p *planner) planNetwork() {
	var lack error
	if p.Level == Reduced {
		lack = NoLoopback()
	}
	p.Loopback = p.Level != None && lack == nil
	if !p.Egress {
		return
	} else if lack != nil {
		p.check(fmt.Errorf("--network needs a loopback, and reduced containment has none here: %w", lack))
	}
	p.Services = p.spec.Egress.Ports()
	for _, name := range certificateVariables {
		if path := p.spec.Env.Get(name); p.mayShow(path) {
			p.show(path, readableNoSockets)
		}
	}
	if p.downloadsAfresh() {
		p.show(p.goDownloads(), readableNoSockets)
	}
}

// downloadsAfresh reports whether the user's packages, which are read-only at Reduced, give way to private ones.
func (p *planner) downloadsAfresh() bool {
	return p.Level == Reduced && p.Egress && p.spec.Egress.Registries
}

func (p *planner) goDownloads() string {
	return filepath.Join(goModules.locate(p.spec.Env), "cache/download")
}

// connect gives commands the proxy and the lent services, until ctx ends.
func (p *planner) connect(ctx context.Context) error {
	proxy, tell := p.spec.Egress, func(err error) { p.note("%v.", err) }
	if runtime.GOOS == "linux" && p.Level != None { // Elsewhere, commands reach the services directly.
		for _, port := range p.Services {
			listener, err := p.listen(port)
			if err != nil {
				return fmt.Errorf("lend port %d: %w", port, err)
			}
			go proxy.Forward(ctx, listener, port, tell)
		}
	}
	listener, err := p.listen(0)
	if err != nil {
		return fmt.Errorf("start the proxy: %w", err)
	}
	go proxy.Serve(ctx, listener, tell)
	p.useProxy(listener.Addr().(*net.TCPAddr).Port)
	return p.err
}

// listen opens a socket that commands reach at this port of localhost, or at any if it is 0.
func (p *planner) listen(port uint16) (net.Listener, error) {
	answer, err := p.launcher.call(context.Background(), request{Do: listenOnPort, Port: port})
	if err != nil {
		return nil, err
	}
	defer answer.file.Close()
	return net.FileListener(answer.file)
}

// useProxy points tools to the proxy and the registries, by variables and by files in the home folder.
func (p *planner) useProxy(port int) {
	javaOptions := p.env.Get("JAVA_TOOL_OPTIONS")
	sources, address := p.spec.Egress.Sources, fmt.Sprint("http://127.0.0.1:", port)
	env := p.spec.Env.Only(certificateVariables...).With(sources.Variables...).With(
		"npm_config_update_notifier=false", "PIP_DISABLE_PIP_VERSION_CHECK=1", // They advise installs that are refused.
		"NO_PROXY=localhost,127.0.0.1,::1", "no_proxy=localhost,127.0.0.1,::1", "SECONDER_DIRECT=localhost|127.0.0.1",
		fmt.Sprintf("JAVA_TOOL_OPTIONS=%s -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=%d -Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=%[2]d", javaOptions, port))
	for name := range strings.FieldsSeq("HTTP_PROXY HTTPS_PROXY http_proxy https_proxy YARN_HTTP_PROXY YARN_HTTPS_PROXY") {
		env = env.With(name + "=" + address)
	}
	if len(p.spec.Egress.Hosts) > 0 { // Node 22 warns of it at every start.
		env = env.With("NODE_USE_ENV_PROXY=1")
	}
	if goProxy := env.Get("GOPROXY"); goProxy != "" && p.downloadsAfresh() && exists(p.goDownloads()) {
		env = env.With("GOPROXY=file://" + p.goDownloads() + "|" + goProxy)
	}
	p.env, p.setupEnv = p.env.With(env...).With(p.chosenVariables()...), p.setupEnv.With("SECONDER_DIRECT=*")
	var mirror string
	if sources.Maven != "" {
		mirror = fmt.Sprintf("<mirror><id>%s</id><url>%s</url><mirrorOf>central</mirrorOf></mirror>", html.EscapeString(sources.MavenID), html.EscapeString(sources.Maven))
	}
	// The set-up command reads this file too, and has no use for the proxy.
	p.writeInHome(".m2/settings.xml", fmt.Sprintf("<settings><mirrors>%s</mirrors><proxies><proxy><host>127.0.0.1</host><port>%d</port>"+
		"<nonProxyHosts>${env.SECONDER_DIRECT}</nonProxyHosts></proxy></proxies></settings>\n", mirror, port))
	if sources.Cargo != "" {
		p.writeInHome(".cargo/config.toml", fmt.Sprintf("source.crates-io.replace-with = 'user'\nsource.user.registry = %q\n", "sparse+"+sources.Cargo))
	}
}
