variable "members" {
  description = "Every member, by host: a whole etcd_member block."

  validation {
    condition     = can([for member in var.members : member.unit])
    error_message = "members must be a whole etcd_member block, such as data.member."
  }
}

variable "set" {
  description = "The URLs of each setting, by its flag's name."
  type        = map(list(string))
  default     = {}
}

variable "add" {
  description = "URLs that a setting must have."
  type        = map(list(string))
  default     = {}
}

variable "remove" {
  description = "URLs that a setting must not have."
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
