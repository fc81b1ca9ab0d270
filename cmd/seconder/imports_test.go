package main

import (
	"os/exec"
	"regexp"
	"testing"
)

func TestTheGateStandsAlone(t *testing.T) {
	out, err := exec.Command("go", "list", "-deps", "seconder/gate/...").Output()
	if err != nil || !regexp.MustCompile(`(?m)^seconder/gate/rules$`).Match(out) {
		t.Fatalf("go list: %v\n%s", err, out)
	}
	if found := regexp.MustCompile(`(?m)^seconder/(runner|profiles|artifacts|cmd)\b.*`).FindAll(out, -1); found != nil {
		t.Errorf("the gate imports %s", found)
	}
}
