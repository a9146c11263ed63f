cluster_name: made-up
ssh_key_path: ~/.ssh/cluster
bastion_host:
   address: 192.0.2.1
   user: gate
   port: 2200
nodes:
- address: 192.0.2.11
  internal_address: 10.0.0.11
  hostname_override: CP-1
  port: "2222"
  user: ops
  role: [controlplane, etcd]
  ssh_key_path: keys/cp
- address: 192.0.2.21
  internal_address: ""
  hostname_override: ""
  ssh_key: ""
  user: root
  role:
  - worker
authentication:
   sans: [api.example.test]
