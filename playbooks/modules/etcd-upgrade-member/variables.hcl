variable "members" {
  description = "All members, by host: a whole etcd_member block."
}

variable "upgrade" {
  description = "Result of an etcd_upgrade block for the host."
}

variable "binary" {
  description = "Path of the new etcd binary on this machine, for a member that is not in a container."
  type        = string
  default     = ""
}

variable "allow_outage" {
  description = "Whether to accept a cluster that has no member to spare."
  type        = bool
  default     = false
}

variable "timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}
