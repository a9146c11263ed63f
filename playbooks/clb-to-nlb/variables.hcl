variable "clb" {
  description = "The name of the balancer to move from: a Classic Load Balancer, or an NLB other than nlb."
  type        = string
}

variable "nlb" {
  description = "The name of the NLB. By default it is the one that rke2-aws-tf 2.5 gives it, or else the CLB's."
  type        = string
  default     = ""
}

variable "autoscaling_group" {
  description = "The servers' Auto Scaling group. By default it is the one that is attached to either balancer."
  type        = string
  default     = ""
}

variable "security_groups" {
  description = "The NLB's security groups, which the servers must admit. By default they are the old balancer's."
  type        = list(string)
  default     = []
}

variable "region" {
  description = "The AWS region, if not that of the environment or the profile."
  type        = string
  default     = ""
}

variable "profile" {
  description = "The AWS profile, if not that of the environment."
  type        = string
  default     = ""
}

variable "dns_name" {
  description = "A name of your own that points at the CLB, and that the certificates have."
  type        = string
  default     = ""
}

variable "route53" {
  description = "Whether to repoint dns_name in Route 53. If not, the run pauses for you to do it."
  type        = bool
  default     = true
}

variable "kubeconfigs" {
  description = "Kubeconfigs on this machine to repoint."
  type        = list(string)
  default     = []
}

variable "terraform" {
  description = "Whether to write import and removed blocks, and pause for you to apply them."
  type        = bool
  default     = true
}

variable "terraform_module" {
  description = "The address of rke2-aws-tf in your configuration. Empty if it is the root."
  type        = string
  default     = "module.rke2"

  validation {
    condition     = can(regex("^(module\\.[\\w-]+(\\[[^\\]\\n]+\\])?(\\.module\\.[\\w-]+(\\[[^\\]\\n]+\\])?)*)?$", var.terraform_module))
    error_message = "terraform_module must be the address of a module, such as module.rke2."
  }
}

variable "terraform_file" {
  description = "Where to write the blocks. Those for the way back go beside them, with .back after the name."
  type        = string
  default     = "migrate-nlb.tf"
}

variable "delete_clb" {
  description = "Whether to delete the CLB at the end, which cannot be undone."
  type        = bool
  default     = false
}

variable "allow_other_nodes" {
  description = "Whether the cluster may have Nodes that the inventory lacks. You must then repoint or replace those."
  type        = bool
  default     = false
}

variable "agent_batch" {
  description = "How many agents restart at a time."
  type        = number
  default     = 2
}

variable "node_timeout" {
  description = "How long a node may take to restart, and then to be ready."
  type        = string
  default     = "10m"
}

variable "balancer_timeout" {
  description = "How long AWS may take to provision a balancer, to drain a server, or to find it healthy."
  type        = string
  default     = "15m"
}

variable "dns_timeout" {
  description = "How long a change of the record may take, its TTL included."
  type        = string
  default     = "2h"
}

variable "check_timeout" {
  description = "How long the NLB may take to work from every node. Its new name needs time to resolve."
  type        = string
  default     = "5m"
}

variable "preflight_timeout" {
  description = "How long an opening check may take to hold."
  type        = string
  default     = "15s"
}

variable "patience" {
  description = "How long to ask a supervisor for the name before restarting it without its cached certificate."
  type        = string
  default     = "30s"
}
