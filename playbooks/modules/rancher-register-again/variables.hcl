variable "hosts_found" {
  description = "The results of a kube_host block, by host, for every node that is known."
}

variable "private_ips" {
  description = "The address that each node gets, by host."
  type        = map(string)
}

variable "node_timeout" {
  description = "How long the cluster may take to be well again after a node has registered."
  type        = string
  default     = "6m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "15s"
}
