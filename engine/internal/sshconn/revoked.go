package sshconn

import (
	"bytes"
	"context"
	"os"
	"os/exec"

	"golang.org/x/crypto/ssh"
)

// revokes reports whether a file that RevokedHostKeys names has the key.
// It is a list of public keys, or a KRL, which only ssh-keygen reads.
func revokes(ctx context.Context, file string, key ssh.PublicKey) (bool, error) {
	list, err := os.ReadFile(file)
	if err != nil {
		return false, err
	}
	if !bytes.HasPrefix(list, []byte("SSHKRL\n\x00")) {
		for line := range bytes.Lines(list) {
			if listed, _, _, _, err := ssh.ParseAuthorizedKey(line); err == nil && sameKey(listed, key) {
				return true, nil
			}
		}
		return false, nil
	}
	cmd := exec.CommandContext(ctx, "ssh-keygen", "-Q", "-f", file, "/dev/stdin")
	cmd.Stdin = bytes.NewReader(ssh.MarshalAuthorizedKey(key))
	said, err := cmd.CombinedOutput()
	if revoked := bytes.Contains(said, []byte(": REVOKED")); revoked || err == nil {
		return revoked, nil
	}
	return false, quoting("ssh-keygen", string(said), err)
}
