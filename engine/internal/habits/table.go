package habits

import "regexp"

// habit is advice for a name that is not known. Of the rows for a name, the first whose needs are met is used.
type habit struct {
	names string // with spaces between them
	// needs keeps the advice from naming what a program's kinds lack. Each of its words must hold:
	//
	//	step.file         there is that kind
	//	step.file.source  it takes that argument; rolling..batch is the form for a block with no kind
	//	.path             the block with the error takes that argument
	//	in:module         that block has this type, or as in in:step.file this type and kind
	needs  string
	advice string
}

// keywords are written as a block or as an argument.
var keywords = []habit{
	{"resource", "", `A change is a step "KIND" "NAME" block. To see the kinds: migrate describe`},
	{
		"provider providers", "",
		"There are no providers: the kinds are built in, and the inventory says how to reach the hosts.",
	},
	{
		"terraform backend required_providers required_version", "",
		"Remove it. There is no backend or provider to set up, and runs are kept in --state-dir.",
	},
	{"import moved removed", "", "Remove it. There is no state to edit: each plan looks at the hosts."},
	{"connection remote_user", "", "The ssh block of the inventory says how to log in."},
	{"count", "in:module", "Repeat a module with for_each, and switch it off with when = CONDITION."},
	{"count", ".for_each", "Repeat a block with hosts or for_each, and switch it off with when = CONDITION."},
	{"count", ".when", "Switch a block off with when = CONDITION."},
	{"depends_on", "", "Remove it. Blocks run in the order written, so put this one after those that it needs."},
	{
		"lifecycle prevent_destroy", "",
		`To have a rollback leave a step's change, write rollback = "keep". For a precondition or a ` +
			"postcondition, put a check block before or after it.",
	},
	{"precondition postcondition", "", "Put a check block before or after this one."},
	{"provisioner", "step.command.undo", `Write a step "command" block of its own, with run, done_when and undo.`},
	{
		"dynamic", "",
		"A kind takes arguments and no blocks. Build the value with a for expression, or repeat the whole block " +
			"with for_each.",
	},
	{"triggers triggers_replace", ".done_when", "Write done_when: the step runs whenever that command fails."},
	{
		"tasks pre_tasks post_tasks task block", "",
		`There is no list of tasks. Write a step "KIND" "NAME" block for each, in order, with its own hosts.`,
	},
	{
		"roles role include_role import_role include_tasks import_tasks import_playbook", "",
		`Call another playbook with a module "NAME" block, which takes its source and its variables.`,
	},
	{
		"notify handlers handler listen", "step.service.restart_on",
		`There are no handlers. Directly after the edits, write a step "service" with restart_on = [step.NAME].`,
	},
	{"become_user", ".user", "Write user."},
	{
		"become_user", "step.command.user",
		`Only a step "command" runs as another user, with user. For root, set sudo = true in the ssh block of ` +
			"the inventory.",
	},
	{
		"become become_user become_method sudo", "",
		"Set sudo = true in the ssh block of the inventory, and every block runs as root.",
	},
	{
		"register", "data.command",
		"Remove it. Later blocks see this one's outputs as step.NAME, data.NAME or check.NAME. For what a " +
			`command prints, use data "command".`,
	},
	{"register", "", "Remove it. Later blocks see this one's outputs as step.NAME, data.NAME or check.NAME."},
	{
		"loop with_items with_list with_dict loop_control", "",
		"Write for_each, with a list of strings or a map, and use each.key and each.value.",
	},
	{"delegate_to local_action", "", `Write via, with a host or "local".`},
	{
		"run_once", "",
		"Give the block via = group.NAME[0] and no hosts. In a rolling block, write when = host.name == " +
			"group.NAME[0].name.",
	},
	{
		"serial", "rolling..canary",
		`Put the steps in a rolling "NAME" block, whose batch, canary and growth say how many hosts go at a ` +
			"time.",
	},
	{"serial throttle", "", `Put the steps in a rolling "NAME" block, whose batch says how many hosts go at a time.`},
	{"ignore_errors failed_when", ".exit_codes", "List the codes that count as success in exit_codes."},
	{"ignore_errors failed_when", ".required", "Write required = false, and test the result in a later when."},
	{
		"ignore_errors failed_when", "",
		"A failure always stops the run. Ask first with a check that has required = false, and give this block " +
			"a when that uses its ok.",
	},
	{
		"rescue always", "",
		"A run that fails rolls back by itself. For work that must be taken back at the end, give its step " +
			"temporary = true.",
	},
	{"any_errors_fatal max_fail_percentage", "", "Remove it. A failure on any host stops the run."},
	{
		"until retries delay", "",
		"A check is polled until it holds, and a step until it is done. Set the limit with timeout.",
	},
	{"changed_when", ".done_when", "Write done_when, a command that succeeds if there is nothing to do."},
	{
		"changed_when check_mode", "",
		"Remove it. Each kind finds out whether it has work, and migrate plan changes nothing.",
	},
	{"no_log", ".sensitive", "Write sensitive = true."},
	{"no_log", "", "Give the variable or the data that holds the secret sensitive = true."},
	{"gather_facts", "", "Remove it. Look up what you need with data blocks."},
	{
		"vars vars_files vars_prompt", "",
		"Declare inputs in variable blocks and computed values in locals. Give files with --var-file.",
	},
	{"tags", "", "To run a part, give its blocks a when, or stop at a checkpoint with --until."},
}

// arguments are those of Ansible's modules, and of Terraform's provisioners.
var arguments = []habit{
	{"dest", ".path", "Write path."},
	{"src", ".target", "Write target."},
	{"src", ".source", `Write source for a file to copy, or content = templatefile("FILE", { ... }) for a template.`},
	{
		"src source", ".content",
		`Write content = file("FILE"), or content = templatefile("FILE", { ... }) for a template.`,
	},
	{"regexp regex search_string", ".match", "Write match, with a regular expression."},
	{"insertafter", ".after", "Write after."},
	{"insertbefore", ".before", "Write before."},
	{"replace backrefs", ".match .value", "Write value, which replaces the first group of match."},
	{
		"section option key value", ".set .path",
		"Write set = { KEY = VALUE }. For the form of a key, see the kind in migrate describe.",
	},
	{"state", ".absent", "To remove it, write absent = true. Otherwise leave this out."},
	{"group", ".owner", `Write owner = "USER:GROUP".`},
	{"backup", ".path", "Remove it. A run keeps a backup of every file that it changes."},
	{"validate", ".path check.command", `Follow the edit with a check "command". If that fails, the run rolls back.`},
	{"name pkg", ".names", "Write names, with a list."},
	{"name service", ".unit", "Write unit."},
	{"name", ".description", "The block's name is its last label. For a line in the plan, write description."},
	{"daemon_reload", ".restart_on", "Remove it, and name the edit of the unit's file in restart_on."},
	{"creates", ".done_when", `Write done_when = "test -e PATH".`},
	{"removes", ".done_when", `Write done_when = "test ! -e PATH".`},
	{"cmd command argv shell inline script", ".run", "Write run, with a script or a list of words."},
	{"chdir working_dir", ".dir", "Write dir."},
	{"chdir working_dir", ".run", "Start the script with cd."},
	{"environment", ".env", "Write env."},
	{"status_code", ".status", "Write status."},
	{"validate_certs", ".insecure", "To trust any server, write insecure = true."},
	{"return_content", ".contains", "To test the body, write contains."},
	{"host port", ".address in:check", `Write address = "HOST:PORT".`},
	{"state", ".expect", "Write expect."},
	{"version", "in:module", "Remove it. A source is a bundled name or a path, and has no versions."},
	{"hosts", "in:playbook", "Give each block its own hosts, as in hosts = group.NAME."},
	{"name", "in:playbook", "Write description."},
}

// kinds are written as the kind of a block, or as its type.
var kinds = []habit{
	{"copy local_file", "step.file.source", `Use step "file", with path and either content or source.`},
	{"copy local_file", "step.file.content", `Use step "file", with path and content, as in content = file("FILE").`},
	{
		"template template_file", "step.file.content",
		`Use step "file", with path and content = templatefile("FILE", { ... }).`,
	},
	{"lineinfile", "step.line.match", `Use step "line", with path, line and match.`},
	{"replace", "step.line.value", `Use step "line", with path, match and value.`},
	{"blockinfile", "step.line step.file", `Use step "line" for each line, or step "file" for a file of its own.`},
	{"ini_file", "step.ini", `Use step "ini".`},
	{"ini_file", "step.line", `Use step "line".`},
	{"shell raw script exec external", "in:data data.command", `Use data "command", with run.`},
	{"shell raw script exec", "in:check check.command", `Use check "command", with run.`},
	{
		"shell raw script exec null_resource terraform_data", "step.command.undo",
		`Use step "command", with run, done_when and undo.`,
	},
	{"systemd systemd_service sysvinit", "step.service.unit", `Use step "service", with unit.`},
	{"apt yum dnf apk zypper", "step.package.names", `Use step "package", with names and state.`},
	{"apt yum dnf apk zypper package", "step.command.undo", `Use step "command", with run, done_when and undo.`},
	{"symlink", "step.link.target", `Use step "link", with path and target.`},
	{"mkdir", "step.directory", `Use step "directory".`},
	{"uri http", "check.http.url", `To wait for a URL, use check "http", with url and status.`},
	{
		"wait_for wait_for_connection", "check.tcp check.command",
		`Use check "tcp" to wait for a port, or check "command" for anything else. A check is polled until it ` +
			"holds.",
	},
	{"stat slurp fetch", "data.file.path", `Use data "file", with path.`},
	{"setup", "data.addresses data.command", `There are no facts. Use data "addresses" or data "command".`},
	{"assert fail", "check.assert.condition", `Use check "assert", with condition and message.`},
	{"pause", "", "To wait for the operator, use a checkpoint with confirm. To wait for a host, use a check."},
	{"set_fact", "", "Name the value in a locals block."},
	{"debug", "", "Show a value with an output block, or look at it with migrate console."},
	{"iptables nftables ufw firewalld", "step.firewall", `Use step "firewall".`},
}

// references are the first name of one.
var references = []habit{
	{"count", "", "Repeat the block with for_each, and use each.key and each.value."},
	{"item", "", "Give the block a for_each, and write each.value."},
	{"self", "", "A block cannot refer to itself. Name the value in a locals block."},
	{"inventory_hostname inventory_hostname_short ansible_hostname", "", "Write host.name."},
	{"ansible_host", "", "Write host.address."},
	{"hostvars", "", "Write host.vars.NAME for this host, and group.GROUP[0].vars.NAME for another."},
	{"groups", "", "Write group.NAME, which is a list of hosts."},
	{"play_hosts ansible_play_hosts", "", "Write group.NAME, or group.all."},
	{
		"ansible_facts ansible_default_ipv4 ansible_distribution ansible_os_family", "",
		"There are no facts. Look it up with a data block.",
	},
	{"vars variable", "", "Write var.NAME for a variable, and host.vars.NAME for one of the inventory."},
	{"locals", "", "Write local.NAME."},
	{"resource", "", "Write step.NAME."},
	{"playbook_dir role_path", "", "Write path.module. The functions that read files start there by themselves."},
	{"True False yes no", "", "Write true or false."},
	{"None", "", "Write null."},
}

// pattern is advice for a text that has an error.
type pattern struct {
	text   *regexp.Regexp
	advice string
}

const (
	// jinja leaves out Go's templates, such as the {{.Name}} of a docker command.
	jinja       = `\{\{-?\s*[A-Za-z_][\w.]*\s*(-?\}\}|[|\[(=!<>+~])`
	jinjaAdvice = `There is no Jinja: write var.NAME in place of "{{ NAME }}", and ${var.NAME} inside a longer text.`

	conditionAdvice = `A condition is an expression with no quotes or braces around it, ` +
		`as in var.port == 80 && !var.skip. For "is defined", write can(...).`
)

// valueHabits are matched against a whole argument whose value is refused.
var valueHabits = []pattern{
	{regexp.MustCompile(`^(when|keep_when|condition)\s*=\s*("|<<|\[\s*")`), conditionAdvice},
	{regexp.MustCompile(jinja), jinjaAdvice},
	{regexp.MustCompile(`^hosts\s*=\s*"all"$`), "For every host, write group.all."},
	{regexp.MustCompile(`^state\s*=\s*"(restarted|reloaded)"$`), "A restart follows the edits that restart_on names."},
}

// syntaxHabits are matched against a line that does not parse.
var syntaxHabits = []pattern{
	{regexp.MustCompile(`^\s*when\s*=[^"]*(\{\{|\b(is|not|and|or)\s)`), conditionAdvice},
	{regexp.MustCompile(`^[^"]*` + jinja), jinjaAdvice},
	{regexp.MustCompile(`^\s*\{%`), "There is no Jinja: repeat a block with for_each, and switch it off with when."},
	{regexp.MustCompile(`^\s*(- )?\w+:(\s|$)`), "This is HCL and not YAML: write NAME = VALUE, with text in quotes."},
}

// yamlStart matches a file whose first line, after any comments, can only be YAML.
var yamlStart = regexp.MustCompile(`\A(\s*#.*\n)*\s*(---|%YAML|-\s|[\w.]+:\s)`)

const yamlAdvice = "A playbook is HCL, and those of Ansible do not run here. Each task becomes a " +
	`step "KIND" "NAME" block: start from migrate init DIR, and see the kinds with migrate describe. ` +
	"If this is an inventory, give it with -i."
