variable "members" {
  description = "All members, by host: a whole etcd_member block."

  validation {
    condition     = can([for member in var.members : member.unit])
    error_message = "members must be a whole etcd_member block, such as data.member."
  }
}

variable "set" {
  description = "Complete list of URLs for each setting, by flag name."
  type        = map(list(string))
  default     = {}
}

variable "add" {
  description = "URLs that each setting must contain, by flag name."
  type        = map(list(string))
  default     = {}
}

variable "remove" {
  description = "URLs that each setting must not contain, by flag name."
  type        = map(list(string))
  default     = {}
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
