package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// kubelet stands in for the one in RKE's container. A real one there would change settings of the whole machine.
func kubelet(f flags) error {
	const stem = "/etc/kubernetes/ssl/kube-node"
	api, err := kubernetes.NewForConfig(&rest.Config{Host: f.last("api"), TLSClientConfig: rest.TLSClientConfig{
		CAFile: "/etc/kubernetes/ssl/kube-ca.pem", CertFile: stem + ".pem", KeyFile: stem + "-key.pem",
	}})
	if err != nil {
		return err
	}
	address := f.last("default-address")
	if given := f.last("node-ip"); given != "" {
		address = given
	}
	go func() {
		for tick := time.Tick(time.Second); ; <-tick {
			if err := heartbeat(api, f.last("hostname-override"), address, ""); err != nil {
				log.Print(err)
			}
		}
	}()
	healthy := http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	return http.ListenAndServeTLS(":10250", stem+".pem", stem+"-key.pem", healthy)
}

// heartbeat does for a node what its kubelet would.
func heartbeat(api *kubernetes.Clientset, name, address, external string) error {
	apply := func(path, body string) error {
		return api.RESTClient().Patch(types.ApplyPatchType).AbsPath(path).Param("fieldManager", "kubelet").
			Param("force", "true").Body([]byte(body)).Timeout(5 * time.Second).Do(context.Background()).Error()
	}
	addresses := fmt.Sprintf(`{"type": "InternalIP", "address": %q}`, address)
	if external != "" {
		addresses += fmt.Sprintf(`, {"type": "ExternalIP", "address": %q}`, external)
	}
	node := fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node", "metadata": {"name": %q}, 
		"status": {"conditions": [{"type": "Ready", "status": "True"}], "addresses": [%s]}}`, name, addresses)
	if apply("/api/v1/nodes/"+name+"/status", node) != nil {
		return errors.Join(apply("/api/v1/nodes/"+name, node), apply("/api/v1/nodes/"+name+"/status", node))
	}
	return apply("/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/"+name,
		fmt.Sprintf(`{"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": %q}, "spec": `+
			`{"renewTime": %q}}`, name, time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")))
}
