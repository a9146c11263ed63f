output "nlb_dns_name" {
  description = "DNS name that AWS has given the NLB."
  value       = step.nlb.dns_name
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    local.needs_name ? "Repoint every other kubeconfig that names the CLB: those of people, of CI, and rke2.yaml in the module's S3 bucket." : "",
    local.needs_name ? "See that new servers get the NLB's name in tls-san. One that lacks the CLB's name must be given it before any rollback." : "",
    "Launch one node as a trial, and see that it joins this cluster and does not found another.",
    local.unguarded ? "" : "Audit logs now show the NLB's address, because a server cannot reach itself through an NLB that preserves the client's.",
    !local.unguarded ? "" : "This NLB can never have a security group, so leave preserve_client_ip on: without it the servers' groups cannot keep anyone out. To move to one that has, apply again with --var nlb=OTHER_NAME.",
    var.terraform ? "Take suspended_processes out of Terraform again, if you have set it." : "",
    local.one_way && contains(data.asg.clbs, var.clb) ? "If ${data.asg.name} still lists the CLB that is gone, AWS would not detach it. See that the group can launch a server." : "",
    local.from_nlb ? "When you no longer need a way back, delete the NLB ${var.clb} and its target groups." : "",
    data.clb.exists && !var.delete_clb ? "When you no longer need a way back, apply again with --var delete_clb=true. Keep its security group, which the NLB uses." : "",
  ]) : "- ${item}"])
}
