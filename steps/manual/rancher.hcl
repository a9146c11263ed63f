# The RKE2 or K3s node of a host. The other Rancher kinds take its results.
data "rancher_node" "node" {
  hosts = group.servers
}

# The Nodes of its cluster.
data "rancher_cluster" "nodes" {
  via = "local"
  api = data.node[group.servers[0].name]
}

# Whether a server's supervisor serves a stale certificate.
data "rancher_diagnosis" "diagnosis" {
  hosts = group.servers
}

# Changes the merged configuration through a drop-in, and verifies the merged result.
step "rancher_config" "name" {
  hosts = group.servers[0]
  node  = data.node[host.name]
  add   = { tls-san = ["api.example.test"] }
}

# Restarts the node after edits, or if it has yet to take in those names or that server.
step "rancher_restart" "restart" {
  hosts      = group.servers[0]
  node       = data.node[host.name]
  restart_on = [step.name]
}

# Asks the supervisor for the names until it serves them. If that takes too long, it restarts the node without its cached certificate, and asks again.
step "rancher_certificate" "served" {
  hosts = group.servers[0]
  node  = data.node[host.name]
  names = ["api.example.test"]
}

# Holds when the unit is active, and the Node is Ready with a lease from after its start.
# A server must also have replaced its pods, and pass `/readyz`.
check "rancher_ready" "ready" {
  hosts = group.servers
  node  = data.node[host.name]
}

# Holds when each of the cluster's ports at that address has a trusted certificate, and answers. It sends no SNI.
check "rancher_endpoint" "balancer" {
  hosts   = group.servers
  node    = data.node[host.name]
  address = "api.example.test"
}
