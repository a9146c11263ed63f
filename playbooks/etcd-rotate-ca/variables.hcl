variable "new_ca_cert" {
  description = "A CA that you bring, as a file on this machine. By default one is made."
  type        = string
  default     = ""
}

variable "new_ca_key" {
  description = "Its key, which stays on this machine."
  type        = string
  default     = ""
}

variable "new_peer_ca_cert" {
  description = "The same for the peers, if they have a CA of their own."
  type        = string
  default     = ""
}

variable "new_peer_ca_key" {
  description = "Its key."
  type        = string
  default     = ""
}

variable "sign_command" {
  description = "For a CA whose key is elsewhere: a script on this machine that gets a signing request as its input, and prints the certificate."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "The old CA's key, if that is a file on this machine. The new one takes its place."
  type        = string
  default     = ""
}

variable "ca_key_passphrase" {
  description = "The passphrase of the CAs' keys, if those are encrypted."
  type        = string
  default     = ""
  sensitive   = true
}

variable "new_keys" {
  description = "Whether each certificate gets a new key too. After a leak it must."
  type        = bool
  default     = true
}

variable "other_cas" {
  description = "What becomes of a CA that the members trust, and that has signed none of their certificates: keep or remove. By default the plan asks you to say."
  type        = string
  default     = "ask"
}

variable "again" {
  description = "Whether to replace even a CA that this playbook has made within the last day."
  type        = bool
  default     = false
}

variable "renew_within" {
  description = "A certificate that ends this soon gets new dates too."
  type        = string
  default     = "2160h"
}

variable "watch_clients" {
  description = "How long to watch for clients outside, before asking."
  type        = string
  default     = "10s"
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
