variable "private_cidr" {
  description = "The private network, IPv4 or IPv6. Not needed if every host has the var private_ip."
  type        = string
  default     = ""

  validation {
    condition     = var.private_cidr == "" || can(cidrcontains(var.private_cidr, "::"))
    error_message = "private_cidr must be a network, such as 10.0.0.0/24 or fd00::/64."
  }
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

variable "firewall" {
  description = "Whether to end by dropping what other machines send to etcd's ports on the public addresses. It takes an nftables table, which a rollback removes first."
  type        = bool
  default     = false
}

variable "allow_outage" {
  description = "Whether to go on when a lost host leaves no member to spare. Each restart then stops all reads and writes for some seconds."
  type        = bool
  default     = false
}

variable "watch_clients" {
  description = "How long to watch for clients of the public addresses, before asking."
  type        = string
  default     = "10s"
}

variable "soak" {
  description = "How long the cluster must stay well after each member, before the next has its turn."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Stop the move if the cluster answers no read for this long. With one or two members the limit is 2 minutes."
  type        = string
  default     = "15s"
}

variable "member_timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "10s"
}

variable "check_timeout" {
  description = "How long a check that ends a phase may take to hold."
  type        = string
  default     = "30s"
}

variable "max_clock_skew" {
  description = "How many seconds the members' clocks may be apart."
  type        = number
  default     = 5
}
