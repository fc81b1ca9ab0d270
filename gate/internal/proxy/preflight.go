package proxy

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"seconder/gate/policy"
	"seconder/internal/environ"
)

// Preflight fetches the check URL through the proxy, if the policy asks for that.
// A success holds for the TTL, across processes. A failure is not kept, so that a mended proxy counts at once.
func Preflight(ctx context.Context, p policy.Proxy, env environ.Vars) error {
	if !p.Preflight.Enabled {
		return nil
	}
	through := cmp.Or(p.Preflight.ProxyURL, p.Required)
	key := sha256.Sum256([]byte(through + "\n" + p.Preflight.CheckURL))
	stamp := filepath.Join(env.CacheHome(), "seconder", "preflight", fmt.Sprintf("%x", key[:16]))
	if info, err := os.Stat(stamp); err == nil {
		if age := time.Since(info.ModTime()); age >= 0 && age.Seconds() < float64(p.Preflight.TTLSeconds) {
			return nil
		}
	}
	if err := fetch(ctx, through, p.Preflight); err != nil {
		return fmt.Errorf("proxy preflight failed: %w", err)
	}
	// The proxy works. A stamp that cannot be written only means another test next time.
	if filepath.IsAbs(stamp) && os.MkdirAll(filepath.Dir(stamp), 0o700) == nil {
		_ = os.WriteFile(stamp, []byte("passed\n"), 0o600)
	}
	return nil
}

func fetch(ctx context.Context, through string, p policy.Preflight) error {
	ctx, cancel := context.WithTimeout(ctx, p.Timeout.Duration())
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.CheckURL, nil)
	if err != nil {
		return err
	}
	// A redirect shows well enough that the proxy got through, so no http.Client follows it.
	transport := http.Transport{Proxy: http.ProxyURL(policy.ProxyURL(through)), DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return fmt.Errorf("status %d for %s", response.StatusCode, request.URL.Redacted())
	}
	return nil
}
