locals {
  root  = var.terraform_module == "" ? "" : "${var.terraform_module}."
  roles = { for port, role in { "6443" = "apiserver", "9345" = "supervisor" } : port => role if contains(keys(local.target_groups), port) }

  imports = merge(
    { "aws_lb.controlplane" = step.nlb.arn },
    { for port, role in local.roles : "aws_lb_target_group.${role}" => step.target_group[port].arn },
    { for port, role in local.roles : "aws_lb_listener.${role}" => step.listener[port].arn },
  )

  terraform_blocks = <<-END
    # Apply this together with the upgrade to rke2-aws-tf 2.5 or later. The plan must
    # destroy and replace nothing. This file can go afterwards.
    %{for address, arn in local.imports}
    import {
      to = ${local.root}module.cp_lb.${address}
      id = "${arn}"
    }
    %{endfor}
    # Without these the upgrade would destroy the CLB, which still serves, and the
    # join token in S3, which the new module writes again under another address.
    %{for address in ["module.cp_lb.aws_elb.controlplane", "module.statestore.aws_s3_bucket_object.token"]~}
    removed {
      from = ${replace(local.root, "/\\[[^\\]]*\\]/", "")}${address}

      lifecycle {
        destroy = false
      }
    }
    %{endfor~}
  END
}
