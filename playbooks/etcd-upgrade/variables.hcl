variable "binary" {
  description = "The new etcd, as a file on this machine, for members that run on their hosts."
  type        = string
  default     = ""
}

variable "image" {
  description = "The new image, for members in pods or containers."
  type        = string
  default     = ""
}

variable "to_version" {
  description = "The new version, if the program's build or the image's tag does not say."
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

variable "allow_outage" {
  description = "Whether to go on when a lost host leaves no member to spare. Each restart then stops all reads and writes for some seconds."
  type        = bool
  default     = false
}

variable "soak" {
  description = "How long the cluster must stay well after each member, before the next has its turn."
  type        = string
  default     = null
}

variable "max_gap" {
  description = "Stop if the cluster answers no read for this long. With no member to spare the limit is 2 minutes."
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
