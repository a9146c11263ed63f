package kube

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"time"

	"github.com/migrate/migrate/engine/kind"
)

// Signatures is the check that cluster-info is signed as it now is, with every token that a node could join with.
// The controller manager signs it again after a change.
type Signatures struct{ Access }

// SignaturesKind defines the check "kube_signatures".
func SignaturesKind() kind.Kind {
	return kind.Kind{
		Name:    "kube_signatures",
		Check:   &Signatures{},
		Summary: "Passes when `cluster-info` is signed with every unexpired bootstrap token that is used for signing.",
		Example: `check "kube_signatures" "signed" {
  via = group.control_plane[0]
}
`,
	}
}

const clusterInfo = "/api/v1/namespaces/kube-public/configmaps/cluster-info"

// Check implements kind.Check.
func (s *Signatures) Check(ctx context.Context, req kind.Request) error {
	a, err := s.connect(ctx, req.Host)
	if err != nil {
		return err
	}
	tokens, err := list[struct{ Data map[string][]byte }](ctx, a, "/api/v1/namespaces/kube-system/secrets",
		"type=bootstrap.kubernetes.io/token")
	if err != nil {
		return err
	}
	info, err := get[configMap](ctx, a, clusterInfo)
	if err != nil {
		return err
	}
	for _, token := range tokens {
		end, err := time.Parse(time.RFC3339, string(token.Data["expiration"]))
		if string(token.Data["usage-bootstrap-signing"]) != "true" || (err == nil && time.Now().After(end)) {
			continue
		}
		id := string(token.Data["token-id"])
		if !signs(info.Data["jws-kubeconfig-"+id], info.Data["kubeconfig"], token.Data["token-secret"]) {
			return fmt.Errorf("cluster-info has no valid signature for the token %s. "+
				"See that kube-controller-manager runs, with its bootstrapsigner", id)
		}
	}
	return nil
}

// signs verifies a JWS whose payload is detached (RFC 7515, appendix F).
func signs(jws, payload string, key []byte) bool {
	header, signature, _ := strings.Cut(jws, "..")
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(header + "." + base64.RawURLEncoding.EncodeToString([]byte(payload))))
	return signature == base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
