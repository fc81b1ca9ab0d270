package steps

import "testing"

func TestAQuoteIsFoundNearestToItsLine(t *testing.T) {
	text := squeeze("\ufeffa := 1\r\n\r\n\tif a {\r\n\t\treturn\r\n\t}\r\nb := 2\r\nreturn\r\n")
	for _, c := range []struct {
		quote      string
		near, want int
	}{
		{"a := 1", 0, 1}, {"if a {\n  return\n}", 99, 3}, {"return", 0, 4}, {"return", 5, 4}, {"return", 6, 7},
		{"b   := 2", 1, 6}, {"b:=2", 6, 0}, {"panic", 1, 0}, {" \n", 2, 0},
	} {
		if got := text.find(c.quote, c.near); got != c.want {
			t.Errorf("find(%q, %d) = %d, want %d", c.quote, c.near, got, c.want)
		}
	}
}
