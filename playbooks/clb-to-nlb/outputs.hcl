output "nlb_dns_name" {
  description = "The name that AWS has given the NLB."
  value       = step.nlb.dns_name
}

output "left_to_do" {
  description = "What the playbook cannot do for you."
  value = join("\n", [for item in compact([
    local.needs_name ? "Repoint every other kubeconfig that names the CLB: those of people, of CI, and rke2.yaml in the module's S3 bucket." : "",
    local.needs_name ? "See that new servers get the NLB's name in tls-san. One that lacks the CLB's name must be given it before any rollback." : "",
    "Launch one node as a trial, and see that it joins this cluster and does not found another.",
    "Audit logs now show the NLB's address, because a server cannot reach itself through an NLB that preserves the client's.",
    data.clb.exists && !var.delete_clb ? "When you no longer need a way back, apply again with --var delete_clb=true. Keep its security group, which the NLB uses." : "",
  ]) : "- ${item}"])
}
