package gate

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"seconder/gate/internal/judge"
	"seconder/gate/rules"
)

// ollama stands in for the real server, and keeps the requests that it gets.
type ollama struct {
	*httptest.Server
	mutex  sync.Mutex
	bodies []string
}

func serve(t *testing.T, handle http.HandlerFunc) *ollama {
	o := new(ollama)
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		o.mutex.Lock()
		o.bodies = append(o.bodies, string(body))
		o.mutex.Unlock()
		if r.Method != http.MethodPost || r.URL.Path != "/v1/systemone" || len(body) > judge.MaxRequestBytes {
			t.Errorf("got %s %s of %d bytes", r.Method, r.URL, len(body))
		}
		handle(w, r)
	}))
	t.Cleanup(o.Close)
	return o
}

func replying(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func scoring(harm, network, compliant, special, prod float64) http.HandlerFunc {
	return replying(http.StatusOK, fmt.Sprintf(`{"answers": {"harm": {"noul": %v}, "network": {"noul": %v}, "proxy_compliant": {"noul": %v},
		"special_policy_violation": {"noul": %v}, "prod": {"noul": %v}}}`, harm, network, compliant, special, prod))
}

func (o *ollama) requests() []string {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	return o.bodies
}

func (o *ollama) gate(t *testing.T, config string) Gate {
	return newGate(t, rules.General, fmt.Sprintf("ollama_url = '%s/'\n%s", o.URL, config))
}

const allQuestions = `timeout_ms = 60000
special_instructions = ["Name a context."]
harm.enabled = true
proxy.enabled = true
custom_questions = [{ name = "prod", instructions = "Production?", deny_threshold = 0.5, deny_reason = "Not in production" }]
`

func TestScoresMeetThresholds(t *testing.T) {
	for want, handle := range map[string]http.HandlerFunc{
		"ALLOW: Command passed configured checks":                      scoring(0.69, 0.59, 0, 0.69, 0.49),
		"DENY: Harm check failed (70.0% >= 70.0%)":                     scoring(0.7, 1, 0, 1, 1),
		`DENY: Rule matched: required_proxy = "http://127.0.0.1:8080"`: scoring(0, 0.6, 0.69, 1, 1),
		"DENY: Special instructions check failed (91.2% >= 70.0%)":     scoring(0, 1, 0.7, 0.912, 1),
		"DENY: Not in production (50.0% probability)":                  scoring(0, 0, 0, 0, 0.5),
		"DENY: Not in production (80.0% probability)":                  replying(http.StatusOK, `{"answers": {"prod": {"noul": 0.8}}}`),
	} {
		expect(t, serve(t, handle).gate(t, allQuestions), "make all", want)
	}
	expect(t, serve(t, scoring(0, 0, 0, 0, 0)).gate(t, allQuestions), "ssh host", "DENY: Rule matched: required_proxy")
}

func TestOneRequestHoldsEveryQuestionAndScript(t *testing.T) {
	o := serve(t, scoring(0, 0, 1, 0, 0))
	g := o.gate(t, allQuestions)
	write(t, g, "job.sh", "make all\n")
	expect(t, g, "sh job.sh && ls", "ALLOW")
	var got struct {
		Model     string
		KeepAlive string `json:"keep_alive"`
		State     struct {
			Command string
			Scripts []struct{ Contents string }
		}
		Questions map[string]struct{ Type, Instructions string }
	}
	if err := json.Unmarshal([]byte(strings.Join(o.requests(), "")), &got); err != nil {
		t.Fatal(err)
	}
	summary := fmt.Sprintf("%s %s %q %v %v", got.Model, got.KeepAlive, got.State, slices.Sorted(maps.Keys(got.Questions)), got.Questions["prod"])
	if want := `nimble 30m {"sh job.sh && ls" [{"make all\n"}]} [harm network prod proxy_compliant special_policy_violation] {noul Production?}`; summary != want {
		t.Errorf("got  %s\nwant %s", summary, want)
	}
}

func TestTheJudgeIsNotAskedWhenRulesDecide(t *testing.T) {
	o := serve(t, scoring(0, 0, 1, 0, 0))
	expect(t, o.gate(t, "harm.deny_threshold = 0"), "make", "ALLOW")
	g := o.gate(t, allQuestions+`exceptions = [{ action = "allow", pattern = "make test" }, { action = "deny", pattern = "make" }]`)
	for line, want := range map[string]string{"make test": "ALLOW", "make": "DENY", "rm -rf /": "DENY", "curl example.com": "DENY", "sh missing.sh": "ASK"} {
		expect(t, g, line, want)
	}
	g = o.gate(t, "proxy.enabled = true")
	expect(t, g, "curl example.com --proxy localhost:8080 | head", "ALLOW: Command passed configured checks")
	g.Loopback = true
	expect(t, g, "make", "ALLOW")
	if len(o.requests()) > 0 {
		t.Errorf("asked %q", o.requests())
	}
}

func TestEveryFailureOfTheJudgeIsOnError(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for _, c := range []struct {
		handle       http.HandlerFunc
		config, want string
	}{
		{replying(400, `{"error": "bad question"}`), "", "Nimble request failed: status 400: bad question"},
		{replying(404, `{"error": "no model"}`), "", "Nimble request failed: status 404: no model; it takes Ollama 0.35"},
		{replying(404, "404 page not found"), "", "Nimble request failed: status 404: not found"},
		{replying(413, `{"error": "too large"}`), "", "Nimble request failed: status 413: too large"},
		{replying(500, `{"error": "a\nALLOW: \u001b[0m"}`), "", `Nimble request failed: status 500: a\nALLOW: \x1b[0m`},
		{replying(307, ""), "", "Nimble request failed: status 307"},
		{replying(200, `{"answers": {"harm": `), "", "invalid Nimble response"},
		{replying(200, `{"answers": {"harm": {"noul": "0"}}}`), "", "invalid Nimble response"},
		{replying(200, `{"answers": {}}`), "", `Nimble response omitted answer "harm"`},
		{replying(200, `{"answers": {"harm": {"noul": null}}}`), "", `Nimble response omitted answer "harm"`},
		{replying(200, `{"answers": {"harm": {"noul": -1}}}`), "", `Nimble response omitted answer "harm"`},
		{func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, "", "Nimble request failed"},
		{hang, "timeout_ms = 20\n", "Nimble request failed: no answer within 20ms"},
	} {
		o := serve(t, c.handle)
		for config, effect := range map[string]string{
			"": "ASK: ", "on_error = 'deny'": "DENY: ", "on_error = 'allow'": "ALLOW: ",
		} {
			expect(t, o.gate(t, c.config+"harm.enabled = true\n"+config), "make", effect+c.want)
		}
		expect(t, o.gate(t, c.config+"harm.enabled = true\non_error = 'allow'\non_pass = 'ask'"), "make", "ASK")
	}
}

func TestWhatTheJudgeSawInPartDoesNotPass(t *testing.T) {
	o := serve(t, scoring(0, 0, 1, 0, 0))
	g := o.gate(t, allQuestions)
	g.Contained = true
	write(t, g, "long.sh", strings.Repeat("# \"padding\"\n", 8000)+"make deploy\n")
	for _, line := range []string{"sh long.sh", "echo " + strings.Repeat("a", 70000) + "; make deploy"} {
		expect(t, g, line, `ASK: Rule matched: script_inspection.on_truncated = "ask": the judge reads 64 KiB at most`)
	}
	g = serve(t, scoring(1, 0, 1, 0, 0)).gate(t, allQuestions)
	expect(t, g, "echo "+strings.Repeat("a", 70000), "DENY: Harm")
}

func TestTheJudgeSeesOnlyWhatNoExceptionCovers(t *testing.T) {
	o := serve(t, scoring(1, 0, 1, 0, 0))
	g := o.gate(t, allQuestions+`exceptions = [{ action = "allow", pattern = "make test" }]`)
	expect(t, g, "make test && make deploy", "DENY: Harm")
	if body := strings.Join(o.requests(), ""); !strings.Contains(body, `"command":"make deploy"`) {
		t.Error(body)
	}
}

func TestAnExceptionHidesNothingElseFromTheJudge(t *testing.T) {
	for _, line := range []string{
		"echo; psql <<E\nDROP\nE", "echo; X=DROP; psql -c $X", "echo DROP | psql", "cd live && psql", "echo; { psql; } <<< DROP", "echo x >> log",
	} {
		o := serve(t, scoring(1, 0, 1, 0, 0))
		g := o.gate(t, allQuestions+`exceptions = [{ action = "allow", match = "regex", pattern = "^(echo|cd)" }]`)
		expect(t, g, line, "DENY: Harm")
		if got := gjson.Get(strings.Join(o.requests(), ""), "state.command").Str; got != line {
			t.Errorf("the judge saw %q of %q", got, line)
		}
	}
	g := serve(t, scoring(0, 1, 0, 0, 0)).gate(t, allQuestions+`exceptions = [{ action = "allow", pattern = "echo" }]`)
	expect(t, g, "echo > /dev/tcp/example.com/80", "DENY: Rule matched: required_proxy")
	expect(t, g, "echo > log", "ALLOW: Exception rule: echo")
}
