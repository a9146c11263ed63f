# A first playbook. It needs no root, and touches only the folder migrate-hello in each login's home.
# Blocks run in the order written. To see the kinds and functions: migrate describe

playbook {
  description = "Give each host a greeting, one host at a time."
}

variable "greeting" {
  description = "What each host will say."
  type        = string
  default     = "hello"
}

# A step runs on all its hosts at once. A rollback takes this file away again.
step "file" "greeting" {
  hosts   = group.all
  path    = "migrate-hello/next"
  content = "${var.greeting} from ${host.name}\n"
}

# A state that is safe to stay in. A failure after this goes back to here.
checkpoint "prepared" {
  description = "Put the greeting in place"
}

rolling "switch" {
  hosts = group.all

  # Must hold before and after each host. Ask your cluster here whether it is healthy.
  gate "command" "healthy" {
    run = "test -s migrate-hello/next"
  }

  # For work that no kind does: how to tell that it is done, how to do it, and how to undo it.
  step "command" "link" {
    done_when = "test -L migrate-hello/current"
    run       = "ln -s next migrate-hello/current"
    undo      = "rm -f migrate-hello/current"
  }

  # Polled until it holds. Values go to a command through env, so that they stay text.
  check "command" "greets" {
    run = "grep -qF -e \"$GREETING\" migrate-hello/current"
    env = { GREETING = var.greeting }
  }
}
