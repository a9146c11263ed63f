variable "members" {
  description = "All members, by host: a whole etcd_member block."
}

variable "allow_outage" {
  description = "Whether to accept a cluster that has no member to spare."
  type        = bool
  default     = false
}

variable "allow_full" {
  description = "Whether to accept a cluster whose database has reached its quota."
  type        = bool
  default     = false
}

variable "timeout" {
  description = "How long a member may take to restart, and then to catch up."
  type        = string
  default     = "3m"
}
