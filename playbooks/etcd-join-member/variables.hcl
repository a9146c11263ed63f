variable "private_cidr" {
  description = "The network that a joiner is to use. Not needed if it has one address, or the var private_ip."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "The CA's key or RKE's cluster.rkestate, as a file on this machine. By default the key is looked for on the hosts."
  type        = string
  default     = ""
}

variable "ca_key_passphrase" {
  description = "The passphrase of the CA's key, if that is encrypted."
  type        = string
  default     = ""
  sensitive   = true
}

variable "sign_command" {
  description = "For a CA whose key is elsewhere: a script on this machine that gets a signing request as its input, and prints the certificate."
  type        = string
  default     = ""
}

variable "etcd_user" {
  description = "With etcd's authentication on: a user with the role root."
  type        = string
  default     = "root"
}

variable "etcd_password" {
  description = "That user's password. Without one, each member's host needs root's client certificate."
  type        = string
  default     = ""
  sensitive   = true
}

variable "bridge" {
  description = "Leave the members' certificates alone, and have NAT rules give their connections to a joiner the address that those have."
  type        = bool
  default     = false
}

variable "member_timeout" {
  description = "How long a joiner may take to start, and then to catch up."
  type        = string
  default     = "10m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "10s"
}

variable "watch_clients" {
  description = "How long to watch for clients of the members that leave, before asking."
  type        = string
  default     = "10s"
}

variable "soak" {
  description = "How long the cluster must stay well after each member, before the next has its turn."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Stop if the cluster answers no read for this long."
  type        = string
  default     = "15s"
}
