variable "private_cidr" {
  description = "Private network in CIDR form, IPv4 or IPv6. Not needed if every host has the var private_ip."
  type        = string
  default     = ""

  validation {
    condition     = var.private_cidr == "" || can(cidrcontains(var.private_cidr, "::"))
    error_message = "private_cidr must be a network, such as 10.0.0.0/24 or fd00::/64."
  }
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

variable "firewall" {
  description = "Whether to finish by blocking other machines from etcd's ports on the public addresses. This adds an nftables table, which a rollback removes first."
  type        = bool
  default     = false
}

variable "allow_outage" {
  description = "Whether to continue when a lost host leaves no member to spare. Each restart then stops all reads and writes for a few seconds."
  type        = bool
  default     = false
}

variable "watch_clients" {
  description = "How long to watch for clients of the public addresses, before asking for confirmation."
  type        = string
  default     = "10s"
}

variable "soak" {
  description = "How long the cluster must stay healthy after each member, before the run moves on to the next."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Longest time that the cluster may answer no reads before the run stops. With one or two members, the limit is 2 minutes."
  type        = string
  default     = "15s"
}

variable "member_timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "10s"
}

variable "check_timeout" {
  description = "How long a check at the end of a phase may take to pass."
  type        = string
  default     = "30s"
}

variable "max_clock_skew" {
  description = "Largest allowed difference between the members' clocks, in seconds."
  type        = number
  default     = 5
}
