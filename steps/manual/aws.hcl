# The account and region that the SDK's usual settings lead to. The other AWS kinds take it, and a run refuses credentials for another.
data "aws_account" "aws" {
  via = "local"
}

# A Classic Load Balancer.
data "aws_clb" "old" {
  via     = "local"
  account = data.aws
  name    = "api"
}

# A Network Load Balancer.
data "aws_nlb" "existing" {
  via      = "local"
  account  = data.aws
  name     = "api"
  required = false
}

# An Auto Scaling group and its instances.
data "aws_autoscaling_group" "servers" {
  via     = "local"
  account = data.aws
  clb     = "api"
}

# The Route 53 records of a name.
data "aws_record" "api" {
  via     = "local"
  account = data.aws
  name    = "api.example.test"
}

# Creates an NLB, and waits until it is active.
step "aws_nlb" "nlb" {
  via      = "local"
  account  = data.aws
  name     = "api"
  subnets  = ["subnet-0123456789abcdef0"]
  internal = true
}

# Creates a TCP group of instances.
step "aws_target_group" "group" {
  via     = "local"
  account = data.aws
  name    = "api"
  port    = 6443
  vpc     = "vpc-0123456789abcdef0"
}

# Creates a TCP listener.
step "aws_listener" "listener" {
  via          = "local"
  account      = data.aws
  nlb          = "api"
  port         = 6443
  target_group = "api"
}

# Attaches a CLB or a target group to an Auto Scaling group, or detaches it.
step "aws_attachment" "attach" {
  via          = "local"
  account      = data.aws
  group        = "servers"
  target_group = "api"
}

# Deregisters an instance, and waits until it has drained. Undone, it is back and as healthy as it was.
step "aws_drain" "drain" {
  via          = "local"
  temporary    = true
  account      = data.aws
  target_group = "api"
  instance     = "i-0123456789abcdef0"
}

# Suspends scaling processes. Undo resumes only those that it suspended, and not while that would replace an instance.
step "aws_suspend" "hold" {
  via       = "local"
  temporary = true
  account   = data.aws
  group     = "servers"
  processes = ["ReplaceUnhealthy"]
}

# Adds security groups to an instance's primary interface. Undo takes off only those.
step "aws_security_groups" "open" {
  via      = "local"
  account  = data.aws
  instance = "i-0123456789abcdef0"
  add      = ["sg-0123456789abcdef0"]
}

# Repoints a name's CNAME and alias records. It waits for Route 53, and then for the TTL.
step "aws_record" "cutover" {
  via        = "local"
  account    = data.aws
  name       = "api.example.test"
  from       = [data.old.dns_name]
  to         = step.nlb.dns_name
  to_zone_id = step.nlb.zone_id
}

# Deletes a Classic Load Balancer. It is irreversible.
step "aws_delete_clb" "delete" {
  via     = "local"
  account = data.aws
  name    = "api"
}

# Holds when the CLB or the target group has targets, and all are healthy.
check "aws_target_health" "healthy" {
  via          = "local"
  account      = data.aws
  target_group = "api"
}

# Holds when a text is in no user data that can be launched: what each Auto Scaling group uses, and the latest version of any
# other launch template. It looks through base64 and gzip.
check "aws_user_data" "templates" {
  via     = "local"
  account = data.aws
  lacks   = data.old.dns_name
}
