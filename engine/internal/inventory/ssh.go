package inventory

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"

	"github.com/migrate/migrate/engine/internal/hcltext"
	"github.com/migrate/migrate/engine/internal/sshconn"
)

// access is a host's SSH settings before its jump host is looked up.
type access struct {
	sshconn.Config
	jump   string
	jumpAt hcl.Range
}

func sshBlock() hcl.BlockHeaderSchema {
	return hcl.BlockHeaderSchema{Type: "ssh"}
}

// ssh returns settings with those of an ssh block laid over them.
func (p *parser) ssh(settings access, blocks hcl.Blocks) access {
	if len(blocks) == 0 {
		return settings
	}
	if len(blocks) > 1 {
		p.fail(blocks[1].DefRange, "Duplicate ssh block", "There is one here already. Merge the two.")
	}
	content, diags := blocks[0].Body.Content(hcltext.Schema([]string{
		"user", "port", "identity_file", "known_hosts_file", "insecure_ignore_host_key", "sudo", "jump", "args",
	}))
	p.report(diags)
	attrs := content.Attributes
	decode(p.scope, attrs["user"], &settings.User)
	p.port(attrs["port"], &settings.Port)
	p.path(attrs["identity_file"], &settings.IdentityFile)
	p.path(attrs["known_hosts_file"], &settings.KnownHostsFile)
	decode(p.scope, attrs["insecure_ignore_host_key"], &settings.InsecureIgnoreHostKey)
	decode(p.scope, attrs["sudo"], &settings.Sudo)
	if decode(p.scope, attrs["jump"], &settings.jump) {
		settings.jumpAt = attrs["jump"].Expr.Range()
	}
	if decode(p.scope, attrs["args"], &settings.Args) {
		settings.Args = p.inArgs(settings.Args)
		if secretInArgs.MatchString(strings.Join(settings.Args, " ")) {
			p.fail(hcl.Range{Filename: attrs["args"].Range.Filename}, "Password in SSH arguments",
				fmt.Sprintf("args on line %d %s", attrs["args"].Range.Start.Line, argsAreStored))
		}
	}
	return settings
}

func (p *parser) path(attr *hcl.Attribute, path *string) {
	if decode(p.scope, attr, path) {
		*path = p.absolute(*path)
	}
}

// route returns the settings of the last host in chain, with its jump hosts.
// A host is never its own jump host, so one jump can be the default for all.
func (p *parser) route(chain []string) sshconn.Config {
	name := chain[len(chain)-1]
	own := p.access[name]
	_, known := p.access[own.jump]
	switch {
	case own.jump == "" || own.jump == name:
	case !known:
		p.fail(own.jumpAt, "Unknown jump host", fmt.Sprintf("jump names another host block, "+
			"and there is none named %q.%s", own.jump, hcltext.Suggest(own.jump, p.hosts.Names())))
	case slices.Contains(chain, own.jump):
		p.fail(own.jumpAt, "Circular jump",
			fmt.Sprintf(`%q is reached through itself. Set jump = "" on the host that is reached directly.`, own.jump))
	default:
		jump := p.route(append(chain, own.jump))
		jump.Sudo = false // a jump host only forwards
		own.Jump = &jump
	}
	return own.Config
}
