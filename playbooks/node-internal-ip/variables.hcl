variable "private_cidr" {
  description = "The private network, IPv4 or IPv6. Not needed if every host has the var private_ip."
  type        = string
  default     = ""

  validation {
    condition     = var.private_cidr == "" || can(cidrcontains(var.private_cidr, "::"))
    error_message = "private_cidr must be a network, such as 10.0.0.0/24 or fd00::/64."
  }
}

variable "hcloud_network" {
  description = "The name or ID of that network at Hetzner, if hcloud-cloud-controller-manager has none yet."
  type        = string
  default     = ""
}

variable "batch" {
  description = "How many kubelets may restart at once."
  type        = number
  default     = 1
}

variable "admin_kubeconfig" {
  description = "An administrator's kubeconfig on this machine. By default, that of a control-plane host is used from there, or the one that RKE has written beside cluster_yml."
  type        = string
  default     = ""
}

variable "cluster_yml" {
  description = "For RKE: its cluster.yml on this machine. The edited copy goes beside it."
  type        = string
  default     = "cluster.yml"
}

variable "node_timeout" {
  description = "How long a kubelet or a pod may take to restart, and then to report."
  type        = string
  default     = "6m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "15s"
}

variable "sign_command" {
  description = "For a CA whose key is elsewhere: a script on this machine that gets a signing request as its input, and prints the certificate."
  type        = string
  default     = ""
}

variable "soak" {
  description = "How long the cluster must stay well after each server of RKE2 or K3s, before the next has its turn."
  type        = string
  default     = null
}
