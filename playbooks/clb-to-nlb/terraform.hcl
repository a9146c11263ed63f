# What Terraform needs, for the way there and for the way back.

locals {
  # The module gives an NLB security groups from 2.5 on, and would replace one that has none.
  upgrades  = var.terraform && local.old_attached && !local.unguarded
  back_file = "${var.terraform_file}.back"
  suspended = ["Launch", "Terminate", "HealthCheck", "ReplaceUnhealthy", "AZRebalance"]

  root  = var.terraform_module == "" ? "" : "${var.terraform_module}."
  roles = { for port, role in { "6443" = "apiserver", "9345" = "supervisor" } : port => role if contains(keys(local.target_groups), port) }

  imports = merge(
    { "aws_lb.controlplane" = step.nlb.arn },
    { for port, role in local.roles : "aws_lb_target_group.${role}" => step.target_group[port].arn },
    { for port, role in local.roles : "aws_lb_listener.${role}" => step.listener[port].arn },
  )
  nlb_addresses = [
    for address in concat(["aws_lb.controlplane"], flatten([for role in local.roles : ["aws_lb_target_group.${role}", "aws_lb_listener.${role}"]])) :
    "module.cp_lb.${address}"
  ]
  forget = "terraform state rm ${join(" ", [for address in local.nlb_addresses : "'${local.root}${address}'"])}"

  import_block  = "import {\n  to = ${local.root}module.cp_lb.%s\n  id = %q\n}\n"
  removed_block = "removed {\n  from = ${replace(local.root, "/\\[[^\\]]*\\]/", "")}%s\n\n  lifecycle {\n    destroy = false\n  }\n}\n"

  terraform_blocks = join("\n", concat(
    ["# Apply this together with the upgrade to rke2-aws-tf 2.5 or later. The plan must\n# destroy and replace nothing. This file can go afterwards.\n"],
    [for address, arn in local.imports : format(local.import_block, address, arn)],
    local.from_nlb ? [] : [
      "# Without these the upgrade would destroy the CLB, which still serves, and the\n# join token in S3, which the new module writes again under another address.\n",
      format(local.removed_block, "module.cp_lb.aws_elb.controlplane"),
      format(local.removed_block, "module.statestore.aws_s3_bucket_object.token"),
    ],
  ))

  back_blocks = join("\n", concat(
    ["# Apply this with the old module only when migrate rollback says so. Before that, new\n# servers would look for a CLB that does not serve. The plan must destroy nothing.\n"],
    [format(local.import_block, "aws_elb.controlplane", var.clb)],
    ["# The rollback deletes the NLB. The old module writes the join token again under another address.\n"],
    [for address in concat(local.nlb_addresses, ["module.statestore.aws_s3_object.token"]) : format(local.removed_block, address)],
  ))

  hold_still = "Keep suspended_processes = ${jsonencode(local.suspended)} until this run is done, and take it out then."

  your_part = (
    !var.terraform ? "Have the user data of every launch template name ${step.nlb.dns_name}." :
    local.unguarded ? "Have Terraform's launch templates name ${step.nlb.dns_name}, agent pools included, and stay on rke2-aws-tf 2.2 to 2.4: 2.5 would replace this NLB, and its name with it." :
    !local.upgrades ? "Terraform has made the NLB already. See that it has been applied to the agent pools too." :
    join("\n  ", compact([
      local.from_nlb ? "Take the old NLB out of Terraform's hands: ${local.forget}" : "",
      "Put ${var.terraform_file} in your root module, upgrade rke2-aws-tf to 2.5 or later, and apply, agent pools included.",
      "The plan must destroy and replace nothing. Pin rke2_version to the cluster's, because 2.5 defaults to the newest.",
      "With enable_ccm, 2.5 also gives new nodes cloud-provider-name: external, which needs the AWS cloud controller.",
    ]))
  )

  way_back = join("\n", [
    "The old balancer serves again, and nothing is launched meanwhile, so now is the time to put its name back.",
    !local.upgrades ? "Do that in every launch template." :
    local.from_nlb ? "Run ${local.forget}, import the old NLB under those addresses, and apply the old module. ${local.hold_still}" :
    "In your root module, replace ${var.terraform_file} with ${local.back_file} under a name that ends in .tf, and apply the old module. ${local.hold_still}",
    "Then: migrate resume",
  ])
}
