// Package steps holds the kinds that come with migrate.
package steps

import (
	"net/http"
	"time"

	"github.com/migrate/migrate/engine"
	"github.com/migrate/migrate/steps/internal/aws"
	"github.com/migrate/migrate/steps/internal/cert"
	"github.com/migrate/migrate/steps/internal/etcd"
	"github.com/migrate/migrate/steps/internal/kube"
	"github.com/migrate/migrate/steps/internal/rancher"
	"github.com/migrate/migrate/steps/internal/system"
	"github.com/migrate/migrate/steps/internal/wait"
)

// All returns every kind, in a slice that the caller may add to.
func All() []engine.Kind {
	cluster := etcd.Cluster{Routes: new(etcd.Routes)}
	api := aws.API{Sessions: new(aws.Sessions)}
	core := kube.Reference{APIVersion: "v1"}
	managed, pool, onePool := aws.Managed{API: api}, aws.Pool{API: api}, [][]string{{"clb", "target_group"}}
	return explained([]engine.Kind{
		{Name: "file", Step: &system.File{}, Isolated: true, Shell: true, OneOf: [][]string{{"content", "absent"}}},
		{Name: "env", Step: &system.Env{}, Isolated: true, Shell: true, Configures: true},
		{Name: "yaml", Step: &system.YAML{}, Isolated: true, Shell: true, Configures: true},
		{Name: "unit", Step: &system.Unit{}, Isolated: true, Shell: true, Configures: true},
		{Name: "line", Step: &system.Line{}, Isolated: true, Shell: true, Configures: true},
		{Name: "hosts_entry", Step: &system.HostsEntry{Path: "/etc/hosts"}, Isolated: true, Shell: true, OneOf: [][]string{{"address", "absent"}}},
		{Name: "command", Step: &system.Command{}, Shell: true, OneOf: [][]string{{"undo", "irreversible", "rollback"}}},
		{Name: "service", Step: &system.Service{State: "running"}, Isolated: true, Shell: true, Restarts: true},
		{Name: "firewall", Step: &system.Firewall{}, Isolated: true, Transparent: true, Shell: true},
		{Name: "certificate", Step: &cert.Certificate{}, Isolated: true, Shell: true},
		{Name: "etcd_snapshot", Step: &etcd.Snapshot{}, Transparent: true, Shell: true, Prepares: true},
		{Name: "etcd_settings", Step: &etcd.Settings{}, Isolated: true, Shell: true, Configures: true},
		{Name: "etcd_api_server", Step: &etcd.Servers{}, Isolated: true, Shell: true, Configures: true},
		{Name: "etcd_peer_urls", Step: &etcd.PeerURLs{Cluster: cluster}, Isolated: true, Transparent: true},
		{Name: "etcd_leader_transfer", Step: &etcd.LeaderTransfer{Cluster: cluster}, Transparent: true, Prepares: true, Volatile: true},
		{Name: "etcd_install", Step: &etcd.Install{}, Isolated: true, Shell: true},
		{Name: "etcd_empty_data", Step: &etcd.EmptyData{}, Isolated: true, Transparent: true, Shell: true},
		{Name: "etcd_membership", Step: &etcd.Membership{Cluster: cluster}, Isolated: true, Transparent: true},
		{Name: "kubeconfig", Step: &kube.Kubeconfig{Required: true}, Isolated: true, Shell: true},
		{Name: "kube_configmap", Step: &kube.ConfigMap{}, Isolated: true, Transparent: true},
		{Name: "kube_patch", Step: &kube.Patch{Reference: core}, Isolated: true, Transparent: true},
		{Name: "kube_restart", Step: &kube.Restart{}, Isolated: true, Transparent: true, Restarts: true},
		{Name: "kube_serving_certificate", Step: &kube.Serving{}, Isolated: true, Transparent: true, Restarts: true},
		{Name: "rancher_config", Step: &rancher.Setting{}, Isolated: true, Shell: true, Configures: true},
		{Name: "rancher_restart", Step: &rancher.Restart{}, Isolated: true, Shell: true, Restarts: true},
		{Name: "rancher_certificate", Step: &rancher.Certificate{Patience: wait.Duration(30 * time.Second)}, Isolated: true, Transparent: true, Shell: true, Restarts: true},
		{Name: "aws_nlb", Step: &aws.NLB{Managed: managed}, Isolated: true, Transparent: true},
		{Name: "aws_target_group", Step: &aws.TargetGroup{Managed: managed}, Isolated: true, Transparent: true},
		{Name: "aws_listener", Step: &aws.Listener{Managed: managed}, Isolated: true, Transparent: true},
		{Name: "aws_attachment", Step: &aws.Attachment{Pool: pool, Attached: true}, Isolated: true, Transparent: true, OneOf: onePool},
		{Name: "aws_drain", Step: &aws.Drain{Pool: pool}, Isolated: true, Transparent: true, OneOf: onePool},
		{Name: "aws_suspend", Step: &aws.Suspend{API: api}, Isolated: true, Transparent: true},
		{Name: "aws_security_groups", Step: &aws.SecurityGroups{API: api}, Isolated: true, Transparent: true},
		{Name: "aws_record", Step: &aws.Repoint{Records: aws.Records{API: api}}, Isolated: true, Transparent: true},
		{Name: "aws_delete_clb", Step: &aws.DeleteCLB{API: api}, Isolated: true, Transparent: true},

		{Name: "assert", Check: &system.Assert{}},
		{Name: "command", Check: &system.Query{}, Authored: "run"},
		{Name: "tcp", Check: &system.TCP{Expect: "open"}},
		{Name: "tls", Check: &cert.TLS{}},
		{Name: "http", Check: &system.HTTP{Status: http.StatusOK}},
		{Name: "etcd_health", Check: &etcd.Health{Cluster: cluster}},
		{Name: "etcd_quorum", Check: &etcd.Quorum{Cluster: cluster}, JudgesOpen: true},
		{Name: "etcd_sound", Check: &etcd.Sound{Cluster: cluster}},
		{Name: "etcd_read", Check: &etcd.Read{Cluster: cluster}},
		{Name: "etcd_peers", Check: &etcd.Peers{Cluster: cluster}},
		{Name: "etcd_urls", Check: &etcd.Listed{Cluster: cluster}},
		{Name: "etcd_confined", Check: &etcd.Confined{Cluster: cluster}},
		{Name: "etcd_serving", Check: &etcd.Serving{}},
		{Name: "kube_allowed", Check: &kube.Allowed{}},
		{Name: "kube_ready", Check: &kube.Ready{Times: 1}},
		{Name: "kube_node", Check: &kube.Node{}},
		{Name: "kube_kubelet", Check: &kube.Kubelet{}},
		{Name: "kube_rolled_out", Check: &kube.RolledOut{}},
		{Name: "kube_signatures", Check: &kube.Signatures{}},
		{Name: "rancher_ready", Check: &rancher.Ready{}},
		{Name: "rancher_endpoint", Check: &rancher.Endpoint{Times: 10}},
		{Name: "aws_target_health", Check: &aws.Health{Pool: pool}, OneOf: onePool, AfterTemporary: true},
		{Name: "aws_user_data", Check: &aws.UserData{API: api}},

		{Name: "addresses", Data: &system.Addresses{}, Isolated: true},
		{Name: "file", Data: &system.FileData{Required: true}, Isolated: true},
		{Name: "command", Data: &system.CommandData{}, Authored: "run"},
		{Name: "certificate", Data: &cert.Data{}, Isolated: true},
		{Name: "etcd_member", Data: &etcd.Discovery{}},
		{Name: "etcd_clients", Data: &etcd.Clients{Watch: wait.Duration(10 * time.Second)}, Volatile: true},
		{Name: "etcd_api_server", Data: &etcd.APIServer{}},
		{Name: "etcd_join", Data: &etcd.Join{}},
		{Name: "etcd_repairs", Data: &etcd.Repairs{RenewWithin: etcd.RenewalMargin}},
		{Name: "etcd_diagnosis", Data: &etcd.Doctor{Inventory: "INVENTORY"}, Volatile: true},
		{Name: "kube_object", Data: &kube.Object{Reference: core, Required: true}},
		{Name: "kube_host", Data: &kube.Host{}},
		{Name: "kube_mentions", Data: &kube.Mentions{}, Volatile: true},
		{Name: "kube_diagnosis", Data: &kube.Doctor{Inventory: "INVENTORY"}, Volatile: true},
		{Name: "rancher_diagnosis", Data: &rancher.Doctor{Inventory: "INVENTORY"}, Volatile: true},
		{Name: "rancher_node", Data: &rancher.Discovery{}, Isolated: true},
		{Name: "rancher_cluster", Data: &rancher.Nodes{}},
		{Name: "aws_account", Data: &aws.Login{}, Isolated: true},
		{Name: "aws_clb", Data: &aws.CLBData{Balancer: aws.Balancer{API: api, Required: true}}},
		{Name: "aws_nlb", Data: &aws.NLBData{Balancer: aws.Balancer{API: api, Required: true}}},
		{Name: "aws_autoscaling_group", Data: &aws.GroupData{API: api}},
		{Name: "aws_record", Data: &aws.RecordData{Records: aws.Records{API: api}}},
	})
}
