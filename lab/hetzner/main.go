// Command hetzner stands in for hcloud-cloud-controller-manager. The node controller is the real one, and the provider
// follows Hetzner's rules: a server's public address is external, and its private one is internal only if
// HCLOUD_NETWORK is set.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	v1 "k8s.io/api/core/v1"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	cloudprovider "k8s.io/cloud-provider"
	nodecontroller "k8s.io/cloud-provider/controllers/node"
	"k8s.io/component-base/metrics/prometheus/controllers"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	network := os.Getenv("HCLOUD_NETWORK")
	if network != "" && os.Getenv("HCLOUD_NETWORK_ROUTES_ENABLED") != "false" {
		return errors.New("the real controller would now take over the pods' routes")
	}
	config, err := rest.InClusterConfig()
	if err != nil {
		return err
	}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	factory := informers.NewSharedInformerFactory(client, 0)
	controller, err := nodecontroller.NewCloudNodeController(factory.Core().V1().Nodes(), client,
		cloud{attached: network == "lab"}, 5*time.Minute, 1, 1)
	if err != nil {
		return err
	}
	factory.Start(ctx.Done())
	controller.RunWithContext(ctx, controllers.NewControllerManagerMetrics("hetzner"))
	return nil
}

// cloud has the lab's hosts as its servers. The node controller uses no other part of the interface.
type cloud struct {
	cloudprovider.Interface
	attached bool
}

func (cloud) Instances() (cloudprovider.Instances, bool)             { return nil, false }
func (c cloud) InstancesV2() (cloudprovider.InstancesV2, bool)       { return c, true }
func (cloud) Zones() (cloudprovider.Zones, bool)                     { return nil, false }
func (cloud) ProviderName() string                                   { return "hcloud" }
func (cloud) InstanceExists(context.Context, *v1.Node) (bool, error) { return true, nil }

func (cloud) InstanceShutdown(context.Context, *v1.Node) (bool, error) { return false, nil }

func (c cloud) InstanceMetadata(_ context.Context, node *v1.Node) (*cloudprovider.InstanceMetadata, error) {
	var n int
	_, err := fmt.Sscanf(node.Name, "n%d", &n)
	if err != nil ||
		!strings.HasPrefix(cmp.Or(node.Spec.ProviderID, "hcloud://"), "hcloud://") {
		return nil, fmt.Errorf("no server is the Node %s, with the providerID %q", node.Name, node.Spec.ProviderID)
	}
	addresses := []v1.NodeAddress{
		{Type: v1.NodeHostName, Address: node.Name},
		{Type: v1.NodeExternalIP, Address: fmt.Sprint("203.0.113.", 10+n)},
	}
	if c.attached {
		addresses = append(addresses, v1.NodeAddress{Type: v1.NodeInternalIP, Address: fmt.Sprint("10.77.0.", 10+n)})
	}
	return &cloudprovider.InstanceMetadata{ProviderID: fmt.Sprint("hcloud://", n), NodeAddresses: addresses}, nil
}
