variable "private_cidr" {
  description = "Private network in CIDR form, IPv4 or IPv6. Not needed if every host has the var private_ip."
  type        = string
  default     = ""

  validation {
    condition     = var.private_cidr == "" || can(cidrcontains(var.private_cidr, "::"))
    error_message = "private_cidr must be a network, such as 10.0.0.0/24 or fd00::/64."
  }
}

variable "hcloud_network" {
  description = "Name or ID of the private network at Hetzner, if hcloud-cloud-controller-manager has none set yet."
  type        = string
  default     = ""
}

variable "batch" {
  description = "How many kubelets may restart at once."
  type        = number
  default     = 1
}

variable "admin_kubeconfig" {
  description = "Path of an admin kubeconfig on this machine. By default, a control-plane host's kubeconfig is used on that host, or else the one that RKE wrote next to cluster_yml."
  type        = string
  default     = ""
}

variable "cluster_yml" {
  description = "Path of RKE's cluster.yml on this machine. The edited copy is written next to it."
  type        = string
  default     = "cluster.yml"
}

variable "node_timeout" {
  description = "How long a kubelet or a pod may take to restart, and then to report its status."
  type        = string
  default     = "6m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "15s"
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "soak" {
  description = "How long the cluster must stay healthy after each RKE2 or K3s server, before the run moves on to the next."
  type        = string
  default     = null
}
