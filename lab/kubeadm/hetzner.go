package kubeadm

import (
	"context"
	"fmt"
	"strings"

	"github.com/migrate/migrate/lab/internal/binaries"
	"github.com/migrate/migrate/lab/internal/image"
)

// HetznerController is the name of its Deployment.
const HetznerController = "hcloud-cloud-controller-manager"

const hetznerManifest = `apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: kube-system}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      nodeName: %[2]s
      hostNetwork: true
      serviceAccountName: node-controller
      tolerations: [{operator: Exists}]
      containers:
      - name: %[1]s
        image: %[3]s/hetzner:lab
        command: [hetzner]
        env:
        - {name: HCLOUD_TOKEN, value: a-token-of-the-lab}
        - {name: KUBERNETES_SERVICE_HOST, value: %[4]s}
        - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
`

// StartHetzner deploys the fake for Hetzner's controller, with no network set. The cluster needs ExternalCloud.
func (c *Cluster) StartHetzner(ctx context.Context) error {
	h := c.ControlPlane[0]
	program, err := binaries.Module("hetzner")
	if err == nil {
		err = image.IntoContainerd(ctx, h, image.Image{Name: "hetzner:lab", Program: program})
	}
	if err != nil {
		return err
	}
	const permit = Kubectl + "create clusterrolebinding hetzner --clusterrole cluster-admin --serviceaccount " +
		"kube-system:node-controller && "
	return h.Feed(ctx, permit+Kubectl+"apply -f -",
		strings.NewReader(fmt.Sprintf(hetznerManifest, HetznerController, h.Name, image.Repository, h.Public)))
}
