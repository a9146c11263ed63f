variable "endpoint" {
  description = "New endpoint, as HOST:PORT. It must already lead to the API servers."
  type        = string

  validation {
    condition     = can(regex("^([\\w.-]+|\\[[0-9a-fA-F:]+\\]):[0-9]{1,5}$", var.endpoint))
    error_message = "Give a host and a port, and no scheme, such as api.example.com:6443 or [fd00::1]:6443."
  }
}

variable "old_endpoint" {
  description = "Old endpoint, as HOST:PORT. By default, the one in cluster-info. Set it to finish a move that was started by hand."
  type        = string
  default     = ""

  validation {
    condition     = can(regex("^$|^([\\w.-]+|\\[[0-9a-fA-F:]+\\]):[0-9]{1,5}$", var.old_endpoint))
    error_message = "Give a host and a port, and no scheme, such as 203.0.113.11:6443."
  }
}

variable "sign_command" {
  description = "Script that signs certificates, for a CA whose key is not available. It runs on this machine, reads a signing request from standard input, and prints the certificate."
  type        = string
  default     = ""
}

variable "ca_key_file" {
  description = "Path of the CA's private key on this machine, for an external CA."
  type        = string
  default     = ""
}

variable "batch" {
  description = "How many workers' kubelets may restart at once."
  type        = number
  default     = 1
}

variable "node_timeout" {
  description = "How long a kubelet or a pod may take to restart, and then to report its status."
  type        = string
  default     = "5m"
}

variable "proxy_timeout" {
  description = "How long kube-proxy may take to restart on all nodes."
  type        = string
  default     = "1h"
}

variable "preflight_timeout" {
  description = "How long a preflight check, or the test of the new endpoint, may take to pass."
  type        = string
  default     = "30s"
}
