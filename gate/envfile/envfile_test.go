package envfile

import "testing"

func TestIs(t *testing.T) {
	exempt := Exempt{"ci.env", "fixtures/*.env", "[broken"}
	for file, want := range map[string]bool{
		".env": true, "a/b/.env": true, "prod.env": true, ".env.local": true, ".ENV": true, "other/a.env": true,
		".env.example": false, ".env.prod.sample": false, ".env.template": false, ".envrc": false,
		"env": false, ".env/bin/python": false, "deep/ci.env": false, "fixtures/a.env": false,
	} {
		if got := Is(file, exempt); got != want {
			t.Errorf("Is(%q) = %v, want %v", file, got, want)
		}
	}
}
