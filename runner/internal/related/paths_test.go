package related

import (
	"fmt"
	"testing"
)

func TestATestHasTheStemOfWhatItTests(t *testing.T) {
	for path, want := range map[string]string{
		"src/HTTPServer.java":       "[http server] false",
		"src/HTTPServerTest.java":   "[http server] true",
		"http_server_test.go":       "[http server] true",
		"lib/http-server.spec.ts":   "[http server] true",
		"tests/http_server.rs":      "[http server] true",
		"http_server/__init__.py":   "[http server] false",
		"httpServer/index.test.tsx": "[http server] true",
		"contest/latest2.c":         "[latest] false",
	} {
		if n := nameOf(path); fmt.Sprint(n.words, n.role == test) != want {
			t.Errorf("%s: got %v %v, want %s", path, n.words, n.role == test, want)
		}
	}
}
