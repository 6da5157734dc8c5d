package config

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the table in docs/settings.md")

func TestSettingsPageIsCurrent(t *testing.T) {
	const path, head = "../docs/settings.md", "| key | default | values | meaning |\n|---|---|---|---|\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want, _, _ := strings.Cut(string(page), head)
	want += head
	for _, s := range Default().Settings() {
		want += fmt.Sprintf("| `%s` | %s | %s | %s |\n", s.Key, s.Current, s.Values, s.Help)
	}
	if *update {
		err = os.WriteFile(path, []byte(want), 0o644)
	} else if string(page) != want {
		t.Error("run: go test ./config -update")
	}
	if err != nil {
		t.Fatal(err)
	}
}
