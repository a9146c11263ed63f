output "hosts" {
  description = "Hosts and ports for the clients' connection strings."
  value       = local.hosts_for_clients
}

output "added_rules" {
  description = "Rules that are added to pg_hba.conf."
  value = coalesce(join("\n", [
    for twin in distinct(flatten([for rule in local.all_rules : local.twins[rule]])) : replace(twin, "/\\s\\S*(passwd|secrets)=.*/", "")
    if !contains(local.all_rules, twin)
  ]), "Nothing.")
}

output "left_to_do" {
  description = "Remaining tasks that the playbook cannot do for you."
  value = join("\n", [for item in compact([
    "Point proxies, health checks, backups and monitoring at the private addresses, and update whatever writes ${var.config_file}.",
    "Take the rules for the old addresses out of pg_hba.conf once nothing uses them.",
    anytrue([for m in local.was : contains(local.wildcards, m.api_listen[0]) || contains(local.wildcards, m.listen[0])]) ? "A member that listens on all addresses still does. Close the public side with a firewall." : "",
  ]) : "- ${item}"])
}
