//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	elbv2 "github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2"
	"github.com/aws/aws-sdk-go-v2/service/elasticloadbalancingv2/types"

	"github.com/migrate/migrate/lab/aws"
	"github.com/migrate/migrate/lab/rke2"
)

func configured(text string) rke2.Node {
	return rke2.Node{Files: map[string]string{"config.yaml": text}}
}

// checkCarriedOver requires the CLB's tag and the pace of its health check on the target groups.
func (w *balanced) checkCarriedOver() {
	w.t.Helper()
	groups, err := w.cloud.Network.DescribeTargetGroups(w.t.Context(), &elbv2.DescribeTargetGroupsInput{})
	must(w.t, err)
	group := groups.TargetGroups[0]
	same(w.t, "the health check",
		[]int32{*group.HealthCheckIntervalSeconds, *group.HealthyThresholdCount, *group.UnhealthyThresholdCount},
		[]int32{10, 3, 3})
	tags, err := w.cloud.Network.DescribeTags(w.t.Context(),
		&elbv2.DescribeTagsInput{ResourceArns: []string{*group.TargetGroupArn}})
	must(w.t, err)
	if !slices.ContainsFunc(tags.TagDescriptions[0].Tags, func(tag types.Tag) bool { return *tag.Key == "team" }) {
		w.t.Error("the target group lacks the CLB's tag")
	}
}

func TestCLBToNLB(t *testing.T) {
	names := aws.CLBName + "," + aws.OwnName
	server := rke2.RKE2.URL(aws.CLBName)
	w := setupBalanced(t, rke2.RKE2,
		configured(fmt.Sprintf("tls-san:\r\n- lost.test\r\ntls-san:\r\n  - %s\r\n  - '%s' # ours\r\n  - n1.test",
			aws.CLBName, aws.OwnName)),
		rke2.Node{
			Files: map[string]string{
				"config.yaml": "",
				"config.yaml.d/zzz.YML": fmt.Sprintf("{\n  \"server\": %q,\n  \"tls-san\": \"%s,n2.test\"\n}",
					server, names),
			},
		},
		rke2.Node{
			Files: map[string]string{"config.yaml": "server: " + server + "\ntls-san: [n3.test]\n"},
			Flags: "'--tls-san' '" + names + "'",
		},
	)
	ctx := t.Context()
	files := w.files()
	processes := w.processes()
	account := w.account()
	const asked = "journalctl --sync; journalctl -u rke2-server -o cat | grep -c ^SNI || true"
	sni := w.each(asked)
	own := []string{"--var", "dns_name=" + aws.OwnName}
	w.CheckDurations(clbToNLB("plan", own...), "dns_timeout")

	w.Migrate(Done, clbToNLB("plan", append(own, "--out", "move.plan")...)...).
		Says("create the NLB "+aws.Name, "restart rke2-server.service on n1, then n2, then n3", "the SAN stays")
	same(t, "the plan's writes", w.cloud.Writes(), nil)
	same(t, "the names sent", w.each(asked), sni)
	same(t, "the processes after the plan", w.processes(), processes)

	checkClient := w.follow()
	w.Migrate(Paused, "apply", "move.plan", "--yes").Says("migrate-nlb.tf")
	for _, h := range w.servers {
		w.checkServed(h, aws.CLBName, aws.OwnName, aws.NLBName, h.Name+".test")
	}
	must(t, w.cluster.Join(ctx, w.spare, aws.NLBName))
	w.On(w.spare, "systemctl stop rke2-agent")
	w.On(w.agent, "grep "+aws.NLBName+" /var/lib/rancher/rke2/agent/etc/rke2-agent-load-balancer.json")
	w.checkCarriedOver()
	downgrade := w.upgradeTerraform(w.Read("migrate-nlb.tf"))

	w.Migrate(RolledBack, agreed("resume")...).
		Says(aws.CLBName + " is still in the user data of the launch template " + aws.Group)
	same(t, "behind the CLB", w.account().Serving["clb-9345"], account.Serving["clb-9345"])
	must(t, w.cloud.LaunchWith(ctx, aws.NLBName))
	w.Migrate(Done, agreed("resume")...)
	moved := w.account()
	same(t, "behind the balancers", moved.Serving, map[string][]string{
		"nlb-6443": account.Serving["clb-6443"],
		"nlb-9345": account.Serving["clb-9345"],
	})
	same(t, "the suspended processes", moved.Suspended, account.Suspended)

	writes, processes := w.cloud.Writes(), w.processes()
	w.Migrate(Done, clbToNLB("apply", own...)...).Says("No changes.")
	same(t, "the writes after a second apply", w.cloud.Writes(), writes)
	same(t, "the processes after a second apply", w.processes(), processes)

	// The NLB goes only once neither Terraform nor a launch template has a use for it.
	// The templates name the CLB again only once that serves, and while nothing is launched.
	w.Migrate(PartWay, "rollback", "--yes").Says(aws.NLBName+" is still in the user data", "migrate-nlb.tf.back")
	halfWay := w.account()
	same(t, "behind the CLB", halfWay.Serving["clb-9345"], account.Serving["clb-9345"])
	same(t, "whether launches are suspended", slices.Contains(halfWay.Suspended, "Launch"), true)
	downgrade(w.Read("migrate-nlb.tf.back"))
	must(t, w.cloud.LaunchWith(ctx, aws.CLBName))
	w.Migrate(Done, "resume", "--yes").Says("the SAN stays", aws.NLBName)
	checkClient()
	same(t, "the account", w.account(), account)
	same(t, "the files", w.files(), files)
	same(t, "the servers' processes after the rollback", w.processes()[:3], processes[:3])
	w.On(w.agent, "grep "+aws.CLBName+" /var/lib/rancher/rke2/agent/etc/rke2-agent-load-balancer.json")
}

// The report: the NLB is there, with no security group and no targets, and the name was added by hand.
func TestLongCLBToNLBAfterAPlainEditAndRestart(t *testing.T) {
	w := setupBalanced(t, rke2.RKE2, configured("tls-san:\n  - '*.apps.test'\n  - "+aws.CLBName+"\n"))
	ctx, h := t.Context(), w.servers[0]
	_, err := w.cloud.Network.CreateLoadBalancer(ctx, &elbv2.CreateLoadBalancerInput{
		Name:    new(aws.Name),
		Type:    types.LoadBalancerTypeEnumNetwork,
		Scheme:  types.LoadBalancerSchemeEnumInternal,
		Subnets: []string{w.cloud.Subnet},
	})
	must(t, err)
	account := w.account()
	groups, err := w.cloud.SecurityGroups(ctx)
	must(t, err)

	w.On(h, "echo '  - "+aws.NLBName+"' >>/etc/rancher/rke2/config.yaml && systemctl restart rke2-server")
	if !w.serves(h, 6443, aws.NLBName) || w.serves(h, 9345, aws.NLBName) {
		t.Fatal("6443 should have the name, and 9345 should lack it")
	}
	// Asking for the name would cure that, as it does in TestCLBToNLB. In the report nothing did but deleting the
	// cache.
	w.On(h, "echo FAKE_NO_SECRET=1 >/etc/default/rke2-server && systemctl restart rke2-server")
	Output{w.diagnose(HasChanges, "stale-supervisor-certificate n1")[0].Cure, t}.Says("add-tls-san", aws.NLBName)
	move := clbToNLB("apply", "--var", "terraform=false", "--var", "patience=2s", "--yes")
	w.Migrate(Done, append(move, "--until", "balancer")...)
	for range 2 {
		if err := w.cluster.Join(ctx, w.spare, aws.NLBName); err == nil ||
			!strings.Contains(err.Error(), "not "+aws.NLBName) {
			t.Fatalf("a join through the NLB should fail for the name: %v", err)
		}
	}
	now, err := w.cloud.SecurityGroups(ctx)
	must(t, err)
	same(t, "the server's security groups", now, slices.Sorted(slices.Values(append(groups, w.cloud.SecurityGroup))))
	w.Migrate(Done, "rollback", "--yes")
	same(t, "the account, with the NLB that was there before", w.account(), account)
	now, err = w.cloud.SecurityGroups(ctx)
	must(t, err)
	same(t, "the server's security groups", now, groups)

	must(t, w.cloud.LaunchWith(ctx, aws.NLBName))
	move = append(move, "--var", "delete_clb=true")
	must(t, w.cluster.Join(ctx, w.spare, aws.CLBName))
	w.Migrate(Refused, move...).Says("would be left on the CLB", w.spare.Name)
	move = append(move, "--var", "allow_other_nodes=true")
	w.Migrate(Paused, append(move, "--approve", "san.outage")...).
		Says("repoint or delete the record " + aws.OwnName)
	must(t, w.cloud.PointAt(ctx, aws.NLBName))
	w.Migrate(Paused, "resume", "--yes", "--approve", "repointed,cutover").
		Says("paused for approval of delete_clb")
	w.On(h, "test -s /var/lib/migrate/*/dynamic-cert.json")
	w.diagnose(Done, "unfinished-run "+h.Name)
	must(t, w.cluster.Join(ctx, w.spare, aws.NLBName))
	same(t, "the CLBs", w.account().CLBs, account.CLBs)
	w.Migrate(Done, "resume", "--yes", "--approve", "delete_clb")
	same(t, "the CLBs", w.account().CLBs, nil)
	w.Migrate(Refused, "rollback", "--yes").Says("cannot be undone")
	w.Migrate(Done, move...).Says("No changes.")

	// An agent that still names the CLB is repointed too, and for good.
	w.On(w.agent, "rm /etc/rancher/rke2/config.yaml.d/*")
	w.Migrate(Done, agreed(move...)...)
	w.Migrate(Refused, "rollback", "--yes").Says("--to no_clb")
	w.Migrate(Done, "rollback", "--yes", "--to", "no_clb").Says("Left behind")
	w.On(w.agent, "grep -r "+aws.NLBName+" /etc/rancher/rke2/config.yaml.d")
}

func TestLongCLBToNLBOnK3sWithANameOfItsOwn(t *testing.T) {
	w := setupBalanced(t, rke2.K3s, rke2.Node{Flags: "--tls-san=" + aws.CLBName})
	ctx, h := t.Context(), w.servers[0]
	addSAN := func(names string) []string {
		return agreed("apply", "add-tls-san", "-i", "inventory.hcl", "--var", "names="+names)
	}
	for names, says := range map[string]string{
		`["https://a.test"]`: "is a URL",
		`["a.test:6443"]`:    "has a port",
		`[""]`:               "is empty",
		`[]`:                 "at least one",
		`["*.a.test"]`:       "wildcard",
	} {
		w.Migrate(Refused, addSAN(names)...).Says(says)
	}
	h.Groups = append(h.Groups, "etcd")
	must(t, w.WriteInventory())
	w.Migrate(Refused, repair()...).Says("embedded in k3s")

	own := addSAN(`["` + aws.OwnName + `", "192.0.2.7"]`)
	w.Migrate(Done, own...)
	w.checkServed(h, aws.CLBName, aws.OwnName, "192.0.2.7")
	w.Migrate(Done, own...).Says("No changes.")
	must(t, w.cluster.Join(ctx, w.agent, aws.OwnName))

	processes, account := w.processes(), w.account()
	move := agreed(clbToNLB("apply", "--var", "dns_name="+aws.OwnName, "--var", "terraform=false")...)
	must(t, w.cloud.LaunchWith(ctx, aws.OwnName))
	w.Migrate(Refused, clbToNLB("plan")...).Says("Give that name as dns_name")
	w.Migrate(RolledBack, append(move, "--var", "route53=false", "--var", "check_timeout=5s")...).
		Says(aws.OwnName + " leads to " + aws.Address(aws.CLBName).String())
	w.Migrate(Done, "rollback", "--yes")
	checkClient := w.follow()
	calls := []string{
		"SuspendProcesses", "CreateLoadBalancer", "CreateTargetGroup", "CreateListener",
		"AttachLoadBalancerTargetGroups",
	}
	for _, call := range calls {
		w.killAfter(call, move...)
		w.Migrate(Done, "rollback", "--yes")
		same(t, "the account after a kill at "+call, w.account(), account)
	}
	for _, call := range calls {
		w.killAfter(call, move...)
		move = agreed("resume")
	}
	w.Migrate(Done, move...)
	same(t, "the account", w.account(), aws.State{
		CLBs:         account.CLBs,
		NLBs:         []string{aws.Name},
		TargetGroups: []string{aws.Name + "-6443"},
		Listeners:    []string{aws.Name + ":6443"},
		Attached:     1,
		Suspended:    account.Suspended,
		Record:       aws.NLBName,
		Serving:      map[string][]string{"nlb-6443": account.Serving["clb-6443"]},
	})
	w.Migrate(Done, "rollback", "--yes")
	checkClient()
	same(t, "the account", w.account(), account)
	same(t, "the processes", w.processes(), processes)
}

// Terraform has destroyed the CLB and the token, and made a public NLB with no targets and no security group.
func TestLongCLBToNLBAfterAnUnpreparedUpgrade(t *testing.T) {
	w := setupBalanced(t, rke2.K3s, configured("tls-san: ["+aws.CLBName+"]\n"))
	ctx := t.Context()
	// As k3s-ansible installs one, and with no balancer of its own.
	must(t, w.cluster.JoinWith(ctx, rke2.Node{
		Host:  w.agent,
		Flags: "--server " + rke2.K3s.URL(aws.CLBName),
		Files: map[string]string{"config.yaml": "disable-apiserver-lb: Yes\n"},
	}))
	w.On(w.agent, "rm /var/lib/rancher/k3s/agent/etc/*")
	_, err := w.cloud.CreateNLB(ctx, aws.Name, types.LoadBalancerSchemeEnumInternetFacing)
	must(t, errors.Join(err, w.cloud.DeleteCLB(ctx), w.cloud.LaunchWith(ctx, aws.NLBName),
		w.cloud.S3(ctx, http.MethodDelete, aws.Token), w.cloud.Sync(ctx)))
	suspended := w.account().Suspended

	apply := clbToNLB("apply", "--yes", "--var", "security_groups=[\""+w.cloud.SecurityGroup+"\"]",
		"--approve", "san.outage,no_clb")
	question := w.Migrate(Paused, apply...)
	question.Says("The NLB serves", "stay on rke2-aws-tf 2.2 to 2.4")
	if strings.Contains(question.Text, "Put migrate-nlb.tf") {
		t.Errorf("it names a file that it has not written:\n%s", question.Text)
	}
	w.Migrate(RolledBack, agreed("resume")...).Says("s3:/" + aws.Token + " is gone")
	must(t, w.cloud.S3(ctx, http.MethodPut, aws.Token))
	w.Migrate(Done, agreed("resume")...).Says("leave preserve_client_ip on")

	same(t, "the suspended processes", w.account().Suspended, suspended)
	same(t, "the servers behind the NLB", len(w.account().Serving["nlb-6443"]), 1)
	w.On(w.agent, "systemctl cat k3s-agent | grep -e '--server https://"+aws.NLBName+"'")
	if slices.Contains(w.cloud.Writes(), "ModifyTargetGroupAttributes") {
		t.Error("without the clients' addresses, the servers' security groups cannot keep anyone out")
	}
}

func TestLongVariablesOfCLBToNLB(t *testing.T) {
	server := configured("tls-san: [" + aws.CLBName + "]\n")
	w := setupBalanced(t, rke2.K3s, server, server)
	must(t, w.cluster.Join(t.Context(), w.spare, aws.CLBName))
	w.spare.Groups = []string{"agents"}
	must(t, w.WriteInventory())
	w.Write("aws.conf", "[profile ours]\naws_access_key_id = test\naws_secret_access_key = test\n")
	w.Env = append(w.Env, "AWS_CONFIG_FILE=aws.conf", "AWS_REGION=", "AWS_ACCESS_KEY_ID=")
	w.Write("config", "clusters:\n- name: a\n  cluster:\n    server: "+rke2.K3s.URL(aws.CLBName)+"\n")

	drain := fmt.Sprintf("drain={clb=%q, region=%q, profile=%q, autoscaling_group=%q, instances={",
		aws.Name, aws.Region, "ours", aws.Group)
	for id, h := range w.cloud.Instances {
		drain += fmt.Sprintf("%s=%q,", h.Name, id)
	}
	addSAN := []string{"plan", "add-tls-san", "-i", "inventory.hcl", "--var", `names=["a.test"]`, "--var", drain + "}}"}
	w.Migrate(Done, addSAN...).Says("step.drain_clb", "step.hold_still")
	w.CheckDurations(addSAN, "node_timeout", "balancer_timeout", "preflight_timeout", "patience")

	plan := clbToNLB("plan", "--var", "region="+aws.Region, "--var", "profile=ours", "--var", `kubeconfigs=["config"]`,
		"--var", "terraform_module=module.cluster", "--var", "terraform_file=ours.tf")
	w.Migrate(Refused, append(plan, "--var", "autoscaling_group=other")...).Says("other")
	w.Migrate(Done, plan...).Says("on n3, n4")
	plan = append(plan, "--var", "autoscaling_group="+aws.Group, "--var", "agent_batch=1")
	w.Migrate(Done, plan...).Says("on n3, then n4")
	w.CheckDurations(plan, "node_timeout", "balancer_timeout", "preflight_timeout")
	w.Migrate(Paused, append([]string{"apply", "--yes", "--approve", "san.outage"}, plan[1:]...)...).Says("ours.tf")
	Output{w.Read("ours.tf") + w.Read("config"), t}.Says("module.cluster.module.cp_lb", rke2.K3s.URL(aws.NLBName))
	w.Migrate(Done, "rollback", "--yes")
	Output{w.Read("config"), t}.Says(aws.CLBName)
}

func TestLongNLBToOneWithSecurityGroups(t *testing.T) {
	w := setupBehind(t, aws.Config{FromNLB: true}, rke2.K3s, aws.CLBName,
		configured("tls-san: ["+aws.CLBName+"]\n"))
	ctx, account := t.Context(), w.account()
	apply := agreed("apply", "clb-to-nlb", "-i", "inventory.hcl", "--var", "clb="+aws.OldNLB)
	w.Migrate(Refused, append(apply, "--var", "nlb="+aws.Name)...).Says("could never have one later")
	apply = append(apply, "--var", "security_groups=[\""+w.cloud.SecurityGroup+"\"]")
	w.Migrate(Refused, append(apply, "--var", "nlb=other")...).Says("move twice")

	must(t, w.cloud.LaunchWith(ctx, aws.NLBName))
	w.Migrate(RolledBack, append(apply, "--var", "nlb="+aws.Name)...).
		Says("terraform state rm", "still name", "the record "+aws.OwnName)
	must(t, w.cloud.PointAt(ctx, aws.NLBName))
	w.Migrate(Done, agreed("resume")...).Says("delete the NLB " + aws.OldNLB)
	same(t, "behind the balancers", w.account().Serving, map[string][]string{"nlb-6443": account.Serving["clb-6443"]})
	made, err := w.cloud.Network.DescribeLoadBalancers(ctx,
		&elbv2.DescribeLoadBalancersInput{Names: []string{aws.Name}})
	must(t, err)
	same(t, "its security groups", made.LoadBalancers[0].SecurityGroups, []string{w.cloud.SecurityGroup})

	must(t, errors.Join(w.cloud.LaunchWith(ctx, aws.CLBName), w.cloud.PointAt(ctx, aws.CLBName)))
	w.Migrate(Done, "rollback", "--yes")
	same(t, "the account", w.account(), account)
}
