package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/migrate/migrate/internal/sshtest/typist"
)

// vaultedWord is "s3cret-inline" under the password "open-sesame".
const vaultedWord = `$ANSIBLE_VAULT;1.1;AES256
30653764646435353436623461636132633862656535313639356162366137393861626564376266
3730633732653936343132633834343632353362626566620a323431353035303535306230386265
31623161333066303535633534393361356636383437343632633534623762386261353639666533
6265373137326164330a303238303964366438386533636361366335313837323238343337333432
3038
`

func TestAVaultPasswordIsAskedForOnATerminal(t *testing.T) {
	t.Parallel()
	right := typist.Answer{To: "Enter the vault password", Keys: "open-sesame\n"}
	wrong := typist.Answer{To: "Enter the vault password", Keys: "s3cret but wrong\n"}
	const validate = "validate p.hcl"
	for name, c := range map[string]struct {
		variable, command, shows string
		answers                  []typist.Answer
		exit                     int
	}{
		"a login needs it": {"ansible_user", "inventory", "(sensitive)@n1", []typist.Answer{wrong, right}, exitOK},
		"three tries": {
			"ansible_user", "inventory", "does not open it", []typist.Answer{wrong, wrong, wrong}, exitError,
		},
		"a playbook needs it": {"word", validate, "", []typist.Answer{right}, exitOK},
		"nothing needs it":    {"word", "inventory", "word is encrypted", nil, exitOK},
		"the flag asks": {
			"word", "inventory --ask-vault-pass", `word = "(sensitive)"`, []typist.Answer{right}, exitOK,
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			for name, text := range map[string]string{
				"hosts": "all:\n hosts:\n  n1:\n   " + c.variable + ": !vault |" +
					strings.ReplaceAll("\n"+vaultedWord, "\n", "\n    "),
				"p.hcl": "step \"file\" \"a\" {\nhosts = group.all\npath = \"a\"\ncontent = host.vars.word\n}\n",
			} {
				if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			cmd := exec.Command("migrate", strings.Fields(c.command+" -i hosts")...)
			cmd.Dir = dir
			cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "TERM=xterm"}
			screen, err := typist.Run(cmd, c.answers...)
			leaks := strings.Contains(screen, secretMark) || strings.Contains(screen, "sesame")
			if err != nil || cmd.ProcessState.ExitCode() != c.exit || !strings.Contains(screen, c.shows) || leaks {
				t.Fatalf("%v, %v; want exit code %d, %q and no secret:\n%s", err, cmd.ProcessState, c.exit,
					c.shows, screen)
			}
		})
	}
}
