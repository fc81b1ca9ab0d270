package egress

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"seconder/internal/environ"
)

// Sources are the user's registries. No URL in them has a user or a password.
type Sources struct {
	Hosts          []string // as host:port
	Variables      []string // NAME=value pairs that point Go, npm and pip to them
	Cargo          string   // the URL of the index that replaces Cargo's own, if one does
	MavenID, Maven string   // the name and URL of Maven's repository
}

const askPip = `
from pip._internal.commands import create_command
from pip._internal.models.index import PyPI
options, _ = create_command("install").parse_args([])
print(options.index_url)
print(*options.extra_index_urls)
if PyPI.simple_url in [url.rstrip("/") for url in [options.index_url, *options.extra_index_urls]]:
    print("https://" + PyPI.file_storage_domain)`

const askCargo = `package = { name = "a", version = "0.1.0" }
lib.path = "none"
dependencies.none = "1"
[workspace]`

// FindRegistries asks each package manager on env's PATH where it downloads from, so that all its
// config files count, and sets Sources. They run in dir, which must be no part of a project.
func (p *Proxy) FindRegistries(ctx context.Context, env environ.Vars, dir string) error {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	var group errgroup.Group
	ask := func(answer *string, program string, args ...string) {
		group.Go(func() error {
			cmd := exec.CommandContext(ctx, env.LookPath(program), args...)
			cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env.Without("NO_PROXY", "no_proxy").With("PWD="+dir, "npm_config_update_notifier=false"), time.Second
			if program == "cargo" || program == "mvn" {
				out, _ := cmd.CombinedOutput()
				*answer = string(out)
			} else if out, err := cmd.Output(); err == nil {
				*answer = string(out)
			}
			if ctx.Err() != nil {
				return fmt.Errorf("%s did not say in time which registry it uses; name the hosts with --network instead: %w", program, context.Cause(ctx))
			}
			return nil
		})
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, "Cargo.toml"), []byte(askCargo), 0o600)); err != nil {
		return err
	}
	var golang, npm, pip, cargo, maven string
	ask(&golang, "go", "env", "GOPROXY", "GOSUMDB", "GONOSUMDB")
	ask(&npm, "npm", "config", "list", "--long")
	ask(&pip, "python3", "-c", askPip)
	// These two print no settings, but name the registry when they are kept from reaching it.
	ask(&cargo, "cargo", "generate-lockfile", "--color=never", "--config", `http.proxy="none://"`, "--config", "net.retry=0", "--config", "net.offline=false")
	ask(&maven, "mvn", "--batch-mode", "--offline", "-Dmaven.repo.local=.", "none:none:1:none")
	if err := group.Wait(); err != nil {
		return err
	}

	s := &p.Sources
	if lines := strings.Split(golang, "\n"); len(lines) > 3 {
		s.set("GOPROXY", s.admitAll(lines[0]))
		s.set("GOSUMDB", s.admitAll(lines[1]))
		s.set("GONOSUMDB", lines[2])
		if name, _, _ := strings.Cut(lines[1], "+"); name != "off" && !strings.Contains(lines[1], " ") {
			s.admit("https://" + name)
		}
	}
	for line := range strings.Lines(npm) {
		key, value, _ := strings.Cut(line, " = ")
		if key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry") {
			address := s.admit(between(value, `"`, `"`))
			s.set("npm_config_"+key, address)
			if key == "registry" {
				s.set("YARN_REGISTRY YARN_NPM_REGISTRY_SERVER COREPACK_NPM_REGISTRY", strings.TrimSuffix(address, "/"))
			}
		}
	}
	if lines := strings.Split(pip, "\n"); len(lines) > 2 {
		s.set("PIP_INDEX_URL UV_INDEX_URL", s.admit(lines[0]))
		s.set("PIP_EXTRA_INDEX_URL UV_EXTRA_INDEX_URL", s.admitAll(lines[1]))
		s.admit(lines[2])
	}
	id, address, _ := strings.Cut(between(maven, "Cannot access ", ") in offline mode"), " (")
	s.MavenID, s.Maven = id, s.admit(address)
	index := strings.TrimSuffix(strings.TrimSuffix(between(cargo, "failed to download from `", "`"), "config.json"), "no/ne/none")
	if index = s.admit(index); index != "" {
		s.admit(p.cargoDownloads(ctx, index))
	}
	if strings.Contains(cargo, "replaced source") {
		s.Cargo = index
	}
	return nil
}

// cargoDownloads returns the URL of the crates, which only the index knows.
func (p *Proxy) cargoDownloads(ctx context.Context, index string) string {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, index+"config.json", nil)
	if err != nil {
		return ""
	}
	response, err := p.transport().RoundTrip(request)
	if err != nil {
		return "" // It is in the log.
	}
	defer response.Body.Close()
	var config struct{ DL string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<16)).Decode(&config)
	return config.DL
}

func between(text, start, end string) string {
	_, text, _ = strings.Cut(text, start)
	if text, _, found := strings.Cut(text, end); found {
		return text
	}
	return ""
}

// admit adds the host of a URL, and returns the URL without its credentials, or "" if it is none.
func (s *Sources) admit(address string) string {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return ""
	}
	s.Hosts, u.User = with(s.Hosts, addressOf(u)), nil
	return u.String()
}

// admitAll is admit for the URLs in a list. Its other words stay as they are.
func (s *Sources) admitAll(list string) string {
	for word := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' || r == '|' || r == ' ' }) {
		if strings.HasPrefix(word, "http") || strings.Contains(word, "@") {
			list = strings.Replace(list, word, s.admit(word), 1)
		}
	}
	return list
}

func (s *Sources) set(names, value string) {
	for name := range strings.FieldsSeq(names) {
		if value != "" {
			s.Variables = append(s.Variables, name+"="+value)
		}
	}
}
