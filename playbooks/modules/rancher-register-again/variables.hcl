variable "hosts_found" {
  description = "Results of a kube_host block for every known node, by host."
}

variable "private_ips" {
  description = "Private address for each node, by host."
  type        = map(string)
}

variable "node_timeout" {
  description = "How long the cluster may take to be healthy again after a node has registered."
  type        = string
  default     = "6m"
}

variable "preflight_timeout" {
  description = "How long a preflight check may take to pass."
  type        = string
  default     = "15s"
}
