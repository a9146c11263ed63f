variable "unit" {
  description = "What runs etcd, as a service step takes it."
  type        = string
}

variable "data_dir" {
  description = "Its data folder."
  type        = string
}
