variable "private_cidr" {
  description = "Network that joining hosts use, in CIDR form. Not needed if each has only one address, or has the var private_ip."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "Path of the CA's private key, or of RKE's cluster.rkestate, on this machine. By default, the hosts are searched for the key."
  type        = string
  default     = ""
}

variable "ca_key_passphrase" {
  description = "Passphrase of the CA's private key, if the key is encrypted."
  type        = string
  default     = ""
  sensitive   = true
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "etcd_user" {
  description = "Name of an etcd user with the root role, if etcd's authentication is on."
  type        = string
  default     = "root"
}

variable "etcd_password" {
  description = "Password of etcd_user. Without one, each member's host needs root's client certificate."
  type        = string
  default     = ""
  sensitive   = true
}

variable "bridge" {
  description = "Whether to leave the members' certificates unchanged, and use NAT rules so that their connections to a joining host come from an address in those certificates."
  type        = bool
  default     = false
}

variable "member_timeout" {
  description = "How long a joining member may take to start, and then to catch up."
  type        = string
  default     = "10m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "10s"
}

variable "watch_clients" {
  description = "How long to watch for clients of the leaving members, before asking for confirmation."
  type        = string
  default     = "10s"
}

variable "soak" {
  description = "How long the cluster must stay healthy after each member, before the run moves on to the next."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Longest time that the cluster may answer no reads before the run stops."
  type        = string
  default     = "15s"
}
