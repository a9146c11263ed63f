package inventory

import (
	"regexp"

	"github.com/migrate/migrate/engine/internal/inventory/ansible"
)

// connectionOptions are the options in whose spellings Ansible's ssh and paramiko plugins differ.
type connectionOptions struct {
	host, port, user, password, keyFile, hostKeyChecking, proxyCommand ansible.Option
	sshArgs, commonArgs, extraArgs                                     ansible.Option
}

var sshOptions = connectionOptions{
	host:     ansible.Spelled("ansible_ssh_host ansible_host", "", ""),
	port:     ansible.Spelled("ansible_ssh_port ansible_port", "ANSIBLE_REMOTE_PORT", "defaults.remote_port"),
	user:     ansible.Spelled("ansible_ssh_user ansible_user", "ANSIBLE_REMOTE_USER", "defaults.remote_user"),
	password: ansible.Spelled("ansible_ssh_password ansible_ssh_pass ansible_password", "", ""),
	keyFile: ansible.Spelled("ansible_ssh_private_key_file ansible_private_key_file", "ANSIBLE_PRIVATE_KEY_FILE",
		"defaults.private_key_file"),
	hostKeyChecking: ansible.Spelled("ansible_ssh_host_key_checking ansible_host_key_checking",
		"ANSIBLE_SSH_HOST_KEY_CHECKING ANSIBLE_HOST_KEY_CHECKING",
		"ssh_connection.host_key_checking defaults.host_key_checking"),
	sshArgs:    ansible.Spelled("ansible_ssh_args", "ANSIBLE_SSH_ARGS", "ssh_connection.ssh_args"),
	commonArgs: ansible.Spelled("ansible_ssh_common_args", "ANSIBLE_SSH_COMMON_ARGS", "ssh_connection.ssh_common_args"),
	extraArgs:  ansible.Spelled("ansible_ssh_extra_args", "ANSIBLE_SSH_EXTRA_ARGS", "ssh_connection.ssh_extra_args"),
}

var paramikoOptions = connectionOptions{
	host: ansible.Spelled("ansible_paramiko_host", "", "").Or(sshOptions.host),
	port: ansible.Spelled("ansible_paramiko_port", "ANSIBLE_REMOTE_PARAMIKO_PORT",
		"paramiko_connection.remote_port").Or(sshOptions.port),
	user: ansible.Spelled("ansible_paramiko_user", "ANSIBLE_PARAMIKO_REMOTE_USER",
		"paramiko_connection.remote_user").Or(sshOptions.user),
	password: ansible.Spelled("ansible_paramiko_password ansible_paramiko_pass", "", "").Or(sshOptions.password),
	keyFile: ansible.Spelled("ansible_paramiko_private_key_file", "ANSIBLE_PARAMIKO_PRIVATE_KEY_FILE",
		"paramiko_connection.private_key_file").Or(sshOptions.keyFile),
	hostKeyChecking: ansible.Spelled("ansible_paramiko_host_key_checking", "ANSIBLE_PARAMIKO_HOST_KEY_CHECKING",
		"paramiko_connection.host_key_checking").Or(sshOptions.hostKeyChecking),
	proxyCommand: ansible.Spelled("ansible_paramiko_proxy_command", "ANSIBLE_PARAMIKO_PROXY_COMMAND",
		"paramiko_connection.proxy_command"),
	sshArgs:    sshOptions.sshArgs,
	commonArgs: sshOptions.commonArgs,
	extraArgs:  sshOptions.extraArgs,
}

// The other options of a connection.
var (
	connectionOption   = ansible.Spelled("ansible_connection", "ANSIBLE_TRANSPORT", "defaults.transport")
	passwordFileOption = ansible.Spelled("", "ANSIBLE_CONNECTION_PASSWORD_FILE", "defaults.connection_password_file")
	timeoutOption      = ansible.Spelled("ansible_ssh_timeout ansible_timeout", "ANSIBLE_SSH_TIMEOUT ANSIBLE_TIMEOUT",
		"ssh_connection.timeout defaults.timeout")
	sshProgramOption = ansible.Spelled("ansible_ssh_executable", "ANSIBLE_SSH_EXECUTABLE",
		"ssh_connection.ssh_executable")
	pkcs11Option = ansible.Spelled("ansible_ssh_pkcs11_provider", "ANSIBLE_PKCS11_PROVIDER",
		"ssh_connection.pkcs11_provider")
	promptOption = ansible.Spelled("ansible_sshpass_prompt", "ANSIBLE_SSHPASS_PROMPT",
		"ssh_connection.sshpass_prompt")
	keyOption = ansible.Spelled("ansible_ssh_private_key ansible_private_key", "ANSIBLE_PRIVATE_KEY",
		"connection.private_key")
	shellOption = ansible.Spelled("ansible_shell_type", "", "")
)

// The options of becoming another user.
var (
	becomeOption       = ansible.Spelled("ansible_become", "ANSIBLE_BECOME", "privilege_escalation.become")
	formerBecomeOption = ansible.Spelled("ansible_sudo", "", "")
	methodOption       = ansible.Spelled("ansible_become_method", "ANSIBLE_BECOME_METHOD",
		"privilege_escalation.become_method")
	sameUserOption = ansible.Spelled("", "ANSIBLE_BECOME_ALLOW_SAME_USER",
		"privilege_escalation.become_allow_same_user")
	becomeUserOption = ansible.Spelled("ansible_sudo_user ansible_become_user",
		"ANSIBLE_SUDO_USER ANSIBLE_BECOME_USER",
		"sudo_become_plugin.user privilege_escalation.become_user")
	sudoProgramOption = ansible.Spelled("ansible_sudo_exe ansible_become_exe", "ANSIBLE_SUDO_EXE ANSIBLE_BECOME_EXE",
		"sudo_become_plugin.executable privilege_escalation.become_exe")
	sudoFlagsOption = ansible.Spelled("ansible_sudo_flags ansible_become_flags",
		"ANSIBLE_SUDO_FLAGS ANSIBLE_BECOME_FLAGS",
		"sudo_become_plugin.flags privilege_escalation.become_flags")
	sudoPasswordOption = ansible.Spelled("ansible_sudo_pass ansible_become_pass ansible_become_password",
		"ANSIBLE_SUDO_PASS ANSIBLE_BECOME_PASS", "sudo_become_plugin.password")
	sudoPasswordFileOption = ansible.Spelled("", "ANSIBLE_BECOME_PASSWORD_FILE", "defaults.become_password_file")
)

// withoutEffect matches the variables that say how Ansible copies and runs its modules and shares its connections,
// and those of a plugin that a host does not use. None changes which machine is reached, or as whom.
var withoutEffect = regexp.MustCompile(`^ansible_(` +
	`(ssh_)?pipelining|control_path(_dir)?|(scp|sftp)_(executable|extra_args)|scp_if_ssh|sftp_batch_mode|` +
	`shell_executable|` +
	`ssh_(retries|transfer_method|use_tty|password_mechanism|verbosity)|paramiko_\w+|` +
	`become_(method|user|exe|flags)|sudo_(user|exe|flags|chdir)|su|su_\w+)$`)
