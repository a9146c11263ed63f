//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/migrate/migrate/lab/aws"
	"github.com/migrate/migrate/lab/internal/conda"
)

// upgradeTerraform starts from a state that holds the CLB, and applies the new module with the blocks that the run
// wrote. What it returns goes back to the old module.
func (w *balanced) upgradeTerraform(blocks string) (downgrade func(blocks string)) {
	t := w.t
	t.Helper()
	tools, err := conda.AWS()
	must(t, err)
	providers, _ := filepath.Glob(tools + "/plugins/*/*/aws")
	requires := fmt.Sprintf("terraform {\n required_providers {\n aws = { source = %q }\n }\n}\n",
		strings.TrimPrefix(providers[0], tools+"/plugins/"))
	must(t, os.CopyFS(filepath.Join(w.Dir, "tf/rke2"), os.DirFS("testdata/terraform")))
	for _, module := range []string{"elb", "nlb"} {
		w.Write("tf/rke2/"+module+"/inputs.tf", requires+fmt.Sprintf("variable \"name\" { default = %q }\n"+
			"variable \"vpc\" { default = %q }\nvariable \"subnet\" { default = %q }\n"+
			"variable \"security_group\" { default = %q }\n",
			aws.Name, w.cloud.VPC, w.cloud.Subnet, w.cloud.SecurityGroup))
	}
	w.Write("tf/main.tf", requires+"provider \"aws\" {\n skip_credentials_validation = true\n"+
		" skip_metadata_api_check = true\n skip_requesting_account_id = true\n}\n"+
		"module \"rke2\" { source = \"./rke2\" }\n")
	w.Write("tofurc", "provider_installation {\n filesystem_mirror { path = \""+tools+"/plugins\" }\n}\n")

	operator := w.Operator
	operator.Env = append(w.cloud.Environment(), "TF_CLI_CONFIG_FILE="+filepath.Join(w.Dir, "tofurc"),
		"TF_CLI_ARGS=-no-color", "CHECKPOINT_DISABLE=1")
	tofu := func(args ...string) Output {
		t.Helper()
		return operator.run(t.Context(), func() (string, error) {
			return tools + "/bin/tofu", nil
		}, Done, append([]string{"-chdir=tf"}, args...))
	}
	w.Write("tf/rke2/main.tf", `module "cp_lb" { source = "./elb" }`)
	tofu("init")
	tofu("import", "module.rke2.module.cp_lb.aws_elb.controlplane", aws.Name)

	w.Write("tf/rke2/main.tf", `module "cp_lb" { source = "./nlb" }`)
	w.Write("tf/migrate-nlb.tf", blocks)
	tofu("fmt", "-check", "-diff", "migrate-nlb.tf")
	tofu("get")
	tofu("apply", "-auto-approve").Says("5 imported, 0 added", "0 destroyed", "1 forgotten")
	tofu("plan", "-detailed-exitcode").Says("No changes.")

	return func(blocks string) {
		t.Helper()
		w.Write("tf/rke2/main.tf", `module "cp_lb" { source = "./elb" }`)
		w.Write("tf/migrate-nlb.tf", blocks)
		tofu("fmt", "-check", "-diff", "migrate-nlb.tf")
		tofu("get")
		tofu("apply", "-auto-approve").Says("1 imported, 0 added", "0 destroyed", "5 forgotten")
	}
}
