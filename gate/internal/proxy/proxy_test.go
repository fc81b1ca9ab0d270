package proxy

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"seconder/gate/policy"
	"seconder/gate/shell"
	"seconder/internal/environ"
)

func routeOfLine(t *testing.T, line string, inherited ...string) string {
	t.Helper()
	commands, err := shell.Analyze(strings.ReplaceAll(line, "PXY", "http://127.0.0.1:8080"), shell.Place{Dir: "/repo", Root: "/repo"})
	if err != nil {
		t.Fatal(err)
	}
	var route Route
	for _, c := range commands {
		route |= RouteOf(c, policy.Proxy{Required: "http://127.0.0.1:8080", TrustedPrefixes: []string{"proxychains4 ", "via-gw -q "}}, inherited)
	}
	return route.String()
}

func TestRoutes(t *testing.T) {
	for want, lines := range map[Route][]string{
		Local: {"ls -l | grep curl > out", "git status", "echo curl example.com", "cd a && timeout 5 cat b", "curl --version"},
		Network: {
			"curl example.com --proxy localhost:8080", "curl -sx PXY/ https://example.com", "curl -xu:p@LOCALHOST:8080 example.com",
			"curl -x other:1 -x PXY example.com", "curl --head -x PXY example.com",
			"HTTPS_PROXY=PXY curl https://example.com", "env http_proxy=PXY curl example.com", "export ALL_PROXY=PXY; curl example.com | wc",
			"no_proxy=localhost,127.0.0.1 curl -x PXY example.com",
			"wget -e use_proxy=yes -e https_proxy=localhost:8080 https://example.com", "http_proxy=PXY wget -O- example.com",
			"git -c http.proxy=PXY clone https://example.com/r", "https_proxy=PXY git fetch origin", "git clone -c http.proxy=PXY https://example.com/r",
			"https_proxy=PXY git push origin v1.2:main", "https_proxy=PXY git clone --filter blob:none https://example.com/r", "sudo curl -x PXY example.com",
			"pip install --proxy=localhost:8080 x", "HTTPS_PROXY=PXY python3 -m pip install x",
			"npm install --proxy PXY x", "npm_config_https_proxy=PXY npm ci", "HTTPS_PROXY=PXY go get example.com/m",
			"proxychains4 ssh host", "timeout 5 proxychains4 -q sh -c 'curl example.com'", "via-gw -q curl example.com",
		},
		Direct: {
			"curl example.com", "/usr/bin/curl -x localhost:8081 example.com", "curl -x PXY -x '' example.com", "curl -x localhost:8080.example.com a",
			"curl -x PXY --noproxy '*' example.com", "curl -x PXY --noproxy example.com example.com", "curl --socks5 localhost:8080 example.com",
			"curl -d --proxy=localhost:8080 example.com", "curl -H -x localhost:8080 example.com", "curl example.com # --proxy PXY",
			"curl -x PXY a.com; curl b.com", "curl -x PXY $(curl b.com)", "proxychains4 true && curl example.com", "echo proxychains4 ; curl example.com",
			"https_proxy=PXY; curl https://example.com", "https_proxy=PXY curl http://example.com", "HTTP_PROXY=PXY curl http://example.com",
			"https_proxy=PXY curl -x other:1 https://example.com", "https_proxy=PXY curl https://a.com http://b.com",
			"export https_proxy=PXY; unset https_proxy; curl https://example.com", "https_proxy=PXY env -u https_proxy curl https://example.com",
			"https_proxy=PXY env -i curl https://example.com", "NO_PROXY='*' curl -x PXY example.com", "no_proxy=pypi.org https_proxy=PXY pip install x",
			"wget example.com", "http_proxy=PXY wget --no-proxy example.com", "http_proxy=PXY wget -e use_proxy=off example.com",
			"git clone https://example.com/r", "git -c http.proxy=PXY clone git@example.com:r", "https_proxy=PXY git clone ssh://host/r",
			"https_proxy=PXY git clone me@host:r", "https_proxy=PXY git -c http.proxy= fetch", "https_proxy=PXY git -c remote.origin.proxy= fetch",
			"pip install x", "pip install --proxy PXY git+ssh://git@example.com/r", "npm install x", "npm i --proxy PXY --https-proxy other:1 x",
			"npm i --https-proxy other:1 --proxy PXY x", "npm i --proxy PXY --noproxy npmjs.org x", "sh -c 'curl example.com'",
			"https_proxy=PXY git clone --depth 1 host:r", "sudo curl example.com",
		},
		Open: {
			"http_proxy=PXY sudo curl example.com", "http_proxy=PXY curl --proto-default https example.com", "PIP_PROXY=PXY pip --isolated install x",
			"make", "ssh host", "./build.sh", `curl -x "$P" example.com`, `curl -x PXY $ARGS`, "curl -x PXY -K more example.com", "echo > /dev/tcp/example.com/80",
		},
	} {
		for _, line := range lines {
			if got := routeOfLine(t, line); got != want.String() {
				t.Errorf("%s: %s, want %s", line, got, want)
			}
		}
	}
}

func TestInheritedVariablesOnlyUndo(t *testing.T) {
	for _, c := range []struct {
		variable, line string
		want           Route
	}{
		{"https_proxy=localhost:8080", "curl https://example.com", Direct},
		{"https_proxy=other:1", "ALL_PROXY=PXY curl https://example.com", Direct},
		{"no_proxy=.example.com", "curl -x PXY https://www.example.com", Direct},
		{"no_proxy=localhost,.internal", "curl -x localhost:8080 https://www.example.com", Network},
	} {
		if got := routeOfLine(t, c.line, c.variable); got != c.want.String() {
			t.Errorf("%s under %s: %s", c.line, c.variable, got)
		}
	}
}

func TestADenialHidesThePassword(t *testing.T) {
	if d := Denial(policy.Proxy{Required: "http://me:secret@gw:1"}); strings.Contains(d.Reason, "secret") || !strings.Contains(d.Reason, "gw:1") {
		t.Error(d.Reason)
	}
}

func TestPreflightKeepsASuccessForItsTTL(t *testing.T) {
	var requests, status atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		w.WriteHeader(int(status.Load()))
	}))
	defer server.Close()
	env := environ.Vars{"HOME=" + t.TempDir()}
	p := policy.Proxy{Required: server.URL, Preflight: policy.Preflight{Enabled: true, CheckURL: server.URL + "/check", Timeout: 60_000, TTLSeconds: 3600}}
	step := func(reply, wantRequests int32, wantPass bool) {
		t.Helper()
		status.Store(reply)
		if err := Preflight(t.Context(), p, env); (err == nil) != wantPass || requests.Load() != wantRequests {
			t.Fatalf("got %v after %d requests", err, requests.Load())
		}
	}
	step(http.StatusBadGateway, 1, false)
	step(http.StatusOK, 2, true)
	step(http.StatusBadGateway, 2, true)
	stamps, _ := filepath.Glob(filepath.Join(env.CacheHome(), "seconder/preflight/*"))
	for i, shift := range []time.Duration{-2 * time.Hour, 2 * time.Hour} {
		if err := os.Chtimes(stamps[0], time.Time{}, time.Now().Add(shift)); err != nil {
			t.Fatal(err)
		}
		step(http.StatusBadGateway, int32(3+i), false)
	}
}
