variable "members" {
  description = "Every member, by host: a whole etcd_member block."
}

variable "upgrade" {
  description = "The host's result of an etcd_upgrade block."
}

variable "binary" {
  description = "The new program on this machine, for a member that is in no container."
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
