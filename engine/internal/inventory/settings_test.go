package inventory

import "testing"

func TestFilesInSSHArgumentsAreAnchored(t *testing.T) {
	at := paths{dir: "/my 100%", home: "/home/ops"}
	for arg, want := range map[string]string{
		"-ikey":                        "-i/my 100%/key",
		"UserKnownHostsFile=hosts":     `UserKnownHostsFile="/my 100%%/hosts"`,
		"-oidentityfile keys/ops":      `-oidentityfile "/my 100%%/keys/ops"`,
		"UserKnownHostsFile=none":      "UserKnownHostsFile=none",
		"UserKnownHostsFile=/dev/null": "UserKnownHostsFile=/dev/null",
		"IdentityFile=~/key":           "IdentityFile=~/key",
		"IdentityFile=%d/key":          "IdentityFile=%d/key",
	} {
		if got := at.inArgs([]string{arg})[0]; got != want {
			t.Errorf("%s became %s, want %s", arg, got, want)
		}
	}
}
