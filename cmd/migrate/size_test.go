package main

import (
	"os/exec"
	"strings"
	"testing"
)

// A template can call any method by its name, so with one the linker keeps all 870 of the EC2 client.
func TestNothingBringsInTemplates(t *testing.T) {
	output, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	if err != nil {
		t.Fatal(err)
	}
	if strings.Contains(string(output), "\nhtml/template\n") {
		t.Error("the program imports html/template, which doubles its size")
	}
}
