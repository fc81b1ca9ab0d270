package report

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"seconder/internal/environ/need"
)

// probe frames the page, which has no script of its own, and writes down what the browser made of it.
const probe = `<!doctype html><link rel="icon" href="data:,">
<iframe id="light" src="/page" style="width: 1280px; color-scheme: light"></iframe>
<iframe id="dark" src="/page" style="width: 1280px; color-scheme: dark"></iframe>
<iframe id="phone" src="/page" style="width: 375px; color-scheme: light"></iframe>
<script>
onload = () => document.body.textContent = [...document.querySelectorAll("iframe")].map(frame => {
	const page = frame.contentDocument, note = page.querySelector(".lines .group"), line = note.previousElementSibling
	const [n, l] = [note, line].map(element => element.getBoundingClientRect())
	const style = frame.contentWindow.getComputedStyle(page.body), red = color => +color.match(/\d+/)[0]
	return [
		frame.id + ":", page.querySelector("h1").textContent,
		red(style.backgroundColor) > red(style.color) ? "dark-on-light" : "light-on-dark",
		n.left >= l.right && Math.abs(n.top - l.top) < 4 ? "beside" : n.top >= l.bottom ? "below" : "astray", line.dataset.n,
		page.documentElement.scrollWidth > page.documentElement.clientWidth ? "overflows" : "fits",
		"links=" + [...page.links].filter(link => page.querySelector(link.hash)).length + "/" + page.links.length,
		"active=" + page.querySelectorAll("script, img, link, iframe").length,
		"shown=" + page.body.innerText.includes("<img src=/planted>"),
	].join(" ")
}).join("\n")
</script>`

func TestPageInABrowser(t *testing.T) {
	chromium := need.Program(t, "chromium")
	run := inspection()
	run.Record.Summary += " <img src=/planted><script src=/planted></script> " + strings.Repeat("long", 100)
	pages := map[string]string{"/": probe, "/page": render(t, "html", run, Style{})}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if pages[r.URL.Path] == "" {
			t.Errorf("the page asked for %s", r.URL)
		}
		_, _ = io.WriteString(w, pages[r.URL.Path])
	}))
	defer server.Close()

	home := t.TempDir()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + home, "--dump-dom",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	browser := exec.CommandContext(ctx, chromium, append(args, server.URL)...)
	browser.Env = append(os.Environ(), "HOME="+home)
	// Waiting for both streams to close also waits for the children that still write into home.
	dom, err := browser.CombinedOutput()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, dom)
	}
	const rest = " 30 fits links=5/5 active=0 shown=true"
	contains(t, string(dom), "light: REVISE dark-on-light beside"+rest, "dark: REVISE light-on-dark beside"+rest, "phone: REVISE dark-on-light below"+rest)
}

func TestPageShowsEveryFindingOnce(t *testing.T) {
	for _, run := range []Run{approvedPlan(), inspection(), large(3, 500), {Record: inspection().Record}} {
		got := strings.Count(render(t, "html", run, Style{}), `<div class="finding">`)
		if want := len(findingsOf(run.Record).standing); got != want {
			t.Errorf("%d findings are shown, want %d", got, want)
		}
	}
	contains(t, render(t, "html", approvedPlan(), Style{}), "Drop expired entries in Get.</p>\n<div class=\"group")
}

func TestDiffIsReadAsGitWritesIt(t *testing.T) {
	dir := t.TempDir()
	git := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "git", args...)
		command.Dir, command.Env = dir, []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := command.Output()
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return string(out)
	}
	tree := func(files map[string]string) string {
		git("rm", "-rqf", "--ignore-unmatch", ".")
		for name, content := range files {
			if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		git("add", ".")
		return strings.TrimSpace(git("write-tree"))
	}
	git("init", "-q")
	ten := "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
	before := tree(map[string]string{"a b.txt": ten + "-- x\n", "old": "moved\n", "gone": "bye\n"})
	after := tree(map[string]string{"a b.txt": ten + "++ b/y\r\ndiff --git a/z b/z", "né w": "moved\n", "é.bin": "\x00\x01"})

	var got []string
	for _, s := range diffSources(git("diff", "--binary", "-M", before, after)) {
		last := s.lines[len(s.lines)-1]
		if i := slices.IndexFunc(s.lines, func(line sourceLine) bool { return line.class == "add" }); i >= 0 {
			last = s.lines[i]
		}
		got = append(got, fmt.Sprintf("%s +%d -%d %d:%s", s.path, s.added, s.removed, last.number, last.text))
	}
	want := []string{"a b.txt +2 -1 11:++ b/y", "gone +0 -1 0:bye", "né w +0 -0 0:rename from old", "é.bin +0 -0 0:binary file"}
	if !slices.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}
