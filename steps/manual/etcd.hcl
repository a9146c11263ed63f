# The host's member as it really runs, under systemd, a kubelet or Docker. The other etcd kinds take its results.
data "etcd_member" "member" {
  hosts = group.etcd
}

# Who connects to a member's ports for clients and metrics, during a watch of some seconds.
data "etcd_clients" "clients" {
  hosts  = group.etcd
  member = data.member[host.name]
}

# The host's Kubernetes or OpenShift API server, and which members it names.
data "etcd_api_server" "api" {
  hosts       = group.etcd
  client_urls = { for name, member in data.member : name => member.client_urls }
}

# A cluster as it will be once some hosts have joined it.
data "etcd_join" "join" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
  joining   = { for h in group.joining : h.name => h.vars.private_ip }
}

# What is wrong with the members' certificates. It needs no quorum.
data "etcd_repairs" "repairs" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}

# What is wrong with a cluster.
data "etcd_diagnosis" "diagnosis" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
}

# Saves the database in the run's folder on the member's host, if a later step has work. A rollback neither restores nor removes it.
step "etcd_snapshot" "snapshot" {
  hosts  = group.etcd[0]
  member = data.member[host.name]
}

# Edits lists of URLs, each where it is really set.
step "etcd_settings" "listen" {
  hosts  = group.etcd
  member = data.member[host.name]
  add    = { listen-peer-urls = ["https://${hostport(host.vars.private_ip, 2380)}"] }
}

# Edits an API server's list of etcd's URLs.
step "etcd_api_server" "servers" {
  hosts  = group.etcd
  source = data.api[host.name].source
  add    = ["https://10.0.0.11:2379"]
}

# Registers the member's peer URLs, after every other member has reached them.
step "etcd_peer_urls" "register" {
  hosts   = group.etcd
  members = data.member
  urls    = ["https://${hostport(host.vars.private_ip, 2380)}"]
}

# Takes leadership away from the member, if a later step has work.
step "etcd_leader_transfer" "step_down" {
  hosts     = group.etcd[0]
  temporary = true
  members   = data.member
}

# Gives a joiner the unit, settings and CA of another member, without starting it.
step "etcd_install" "install" {
  hosts           = group.joining
  member          = data.join.members[host.name]
  like_host       = data.join.model
  initial_cluster = ["cp1=https://10.0.0.11:2380", "cp2=https://10.0.0.12:2380"]
}

# Moves a stopped member's data aside.
step "etcd_empty_data" "empty" {
  hosts    = group.joining
  data_dir = "/var/lib/etcd"
  unit     = "etcd"
}

# Adds a learner, promotes it once it has caught up, or removes a member. The first two are undone by removing it, and the last is irreversible.
step "etcd_membership" "learner" {
  hosts   = group.joining[0]
  members = data.join.members
  state   = "learner"
}

# Holds when every member is a voter that answers a linearizable read and has not lost its data, and the cluster has no others.
check "etcd_health" "healthy" {
  via     = "local"
  members = data.member
}

# Holds when the cluster is healthy and, as a gate, can spare the whole batch.
check "etcd_quorum" "quorum" {
  hosts   = group.etcd
  members = data.member
}

# Holds, while members come and go, when every voter is healthy, every learner has caught up, and every pair connects.
check "etcd_sound" "sound" {
  via     = "local"
  members = data.join.members
}

# Holds when some member answers a linearizable read. It suits a watch.
check "etcd_read" "reads" {
  via     = "local"
  members = data.member
}

# Holds when every member can open a new connection to every other with its own certificate.
check "etcd_peers" "peers" {
  via     = "local"
  members = data.member
}

# Holds when every member lists those URLs.
check "etcd_urls" "listed" {
  via       = "local"
  members   = data.member
  peer_urls = { for h in group.etcd : h.name => ["https://${hostport(h.vars.private_ip, 2380)}"] }
}

# Holds when no listener of etcd, and no connection on its ports, uses another address.
check "etcd_confined" "private" {
  hosts     = group.etcd
  members   = data.member
  addresses = [for h in group.etcd : h.vars.private_ip]
}

# Holds when those members run, show the certificates that are on disk, and answer a read if enough run for a quorum.
check "etcd_serving" "serving" {
  via       = "local"
  overrides = { for h in group.etcd : h.name => {} }
  running   = keys(data.repairs.running)
}
