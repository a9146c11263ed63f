package edit

import (
	"fmt"
	"regexp"
	"strings"
)

// INISyntax names the program that reads an INI file. The zero value is "auto", which is for an unknown one.
type INISyntax string

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *INISyntax) UnmarshalText(text []byte) error {
	*s = INISyntax(text)
	_, err := s.rules()
	return err
}

var iniPaths = []struct {
	path   *regexp.Regexp
	syntax INISyntax
}{
	{regexp.MustCompile(`(^|/)(\.?my\.cnf|(mysql|mariadb|my\.cnf\.d)/(.*/)?[^/]*\.cnf)$`), "mysql"},
	{regexp.MustCompile(`(^|/)(postgresql(\.\w+)?\.conf|postgresql/(.*/)?conf\.d/[^/]*\.conf)$`), "postgresql"},
	{regexp.MustCompile(`(^|/)(php\.ini|\.user\.ini|php(\.d)?/(.*/)?[^/]*\.ini)$`), "php"},
	{regexp.MustCompile(`(^|/)(php-fpm\.conf|(php-fpm|fpm/pool)\.d/[^/]*\.conf)$`), "php-fpm"},
	{regexp.MustCompile(`(^|/)(sysctl\.conf|sysctl\.d/[^/]*\.conf)$`), "sysctl"},
	{regexp.MustCompile(`(^|/)sshd?_config(\.d/[^/]*\.conf)?$`), "sshd"},
	{regexp.MustCompile(`(^|/)pgbouncer\.ini$`), "plain"},
}

// For returns s or, in place of "auto", the syntax that a well-known path has.
func (s INISyntax) For(path string) INISyntax {
	for _, known := range iniPaths {
		if (s == "" || s == "auto") && known.path.MatchString(path) {
			return known.syntax
		}
	}
	return s
}

// iniRules is how one program reads its file.
type iniRules struct {
	comments string // what starts a comment line
	// header finds a section's name, and is nil if there are none. entries find a key and what follows it up to the
	// value; the first that matches counts. All see a line without its indentation.
	header  *regexp.Regexp
	entries []*regexp.Regexp
	// read decodes the value that starts a text, and says how long it is. The text may go on beyond the line.
	read func(text string) (value string, size int)
	// spell writes a value, in the quotes of the old spelling if it can.
	spell     func(value, old string) (string, error)
	delimiter string // in a file that has no line to follow

	// foldKey and foldSection give names that the reader takes for the same one spelling.
	foldKey, foldSection func(string) string
	// lastWins is false if the reader's choice among repeated keys is not known. lists are the keys that add up anyway.
	lastWins bool
	lists    *regexp.Regexp
	// negation is what may come before a name to switch the same setting.
	negation *regexp.Regexp
	// yes and no stand for true and false, if set.
	yes, no string

	plain        bool // there are many readers: some ignore case, and some continue a value on the next line
	unknown      bool // not even their quotes and comments are known
	bareTrue     bool // true is written as the key alone
	decorative   bool // sections mean nothing, except those of phpScope
	bareHeaders  bool // a header has no brackets
	markHidesKey bool // a key behind a byte order mark is not read
}

var (
	bracketHeader = regexp.MustCompile(`^\[[ \t]*(.*?)[ \t]*\][ \t]*(?:[#;].*)?$`)
	equalsEntry   = regexp.MustCompile(`^([^=]+?)([ \t]*=[ \t]*)`)
	plainEntries  = []*regexp.Regexp{
		regexp.MustCompile(`^([^\s=:]+)([ \t]*:(?:[ \t]+|$))`),
		equalsEntry,
		regexp.MustCompile(`^([^\s=:]+)(:|[ \t]+|$)`),
	}
	spacedEntries = []*regexp.Regexp{regexp.MustCompile(`^([^\s=#']+)([ \t]*=[ \t]*|[ \t]*)`)}
	mysqlEntries  = []*regexp.Regexp{regexp.MustCompile(`^([^=#]+?)(?:([ \t]*=[ \t]*)|()[ \t]*(?:#|$))`)}
	phpEntries    = []*regexp.Regexp{regexp.MustCompile(`^([^=;]+?)([ \t]*=[ \t]*)`)}
	sshdHeader    = regexp.MustCompile(`^(?i)((?:match|host)[ \t]+[^#]*?)[ \t]*(?:#.*)?$`)

	mysqlLists = regexp.MustCompile(`^(replicate_(wild_)?(do|ignore|rewrite)_\w+|binlog_(do|ignore)_db|` +
		`plugin_load_add|ignore_db_dirs?|performance_schema_instrument)$`)
	mysqlNegation   = regexp.MustCompile(`^(skip|disable|enable)_`)
	postgresqlLists = regexp.MustCompile(`^include(_dir|_if_exists)?$`)
	phpLists        = regexp.MustCompile(`^((zend_)?extension|include|.*\[\])$`)
	phpScope        = regexp.MustCompile(`^(?i)(PATH|HOST)=`)
)

func (s INISyntax) rules() (iniRules, error) {
	r := iniRules{
		comments: "#;", header: bracketHeader, delimiter: " = ", read: readPlain, spell: spellPlain,
		foldKey: asWritten, foldSection: asWritten,
	}
	switch s {
	case "", "auto", "plain":
		r.entries = plainEntries
		r.plain = true
		r.unknown = s != "plain"
		r.markHidesKey = true
	case "mysql":
		r.comments = "#;!"
		r.entries = mysqlEntries
		r.read, r.spell = readMySQL, spellMySQL
		r.foldKey, r.foldSection = foldMySQL, strings.ToLower
		r.lastWins, r.lists = true, mysqlLists
		r.negation = mysqlNegation
		r.bareTrue = true
	case "postgresql":
		r.comments = "#"
		r.header = nil
		r.entries = spacedEntries
		r.read, r.spell = readPostgreSQL, spellPostgreSQL
		r.foldKey = strings.ToLower
		r.lastWins, r.lists = true, postgresqlLists
		r.markHidesKey = true
	case "php", "php-fpm":
		r.entries = phpEntries
		r.read, r.spell = readPHP, spellPHP
		r.lastWins, r.lists = true, phpLists
		r.decorative = s == "php"
	case "sysctl":
		r.header = nil
		r.entries = []*regexp.Regexp{equalsEntry}
		r.foldKey = foldSysctl
		r.lastWins = true
		r.yes, r.no = "1", "0"
		r.markHidesKey = true
	case "sshd":
		r.comments = "#"
		r.header, r.bareHeaders = sshdHeader, true
		r.entries = spacedEntries
		r.read = readSSHD
		r.delimiter = " "
		r.foldKey, r.foldSection = strings.ToLower, foldMatch
		r.yes, r.no = "yes", "no"
		r.markHidesKey = true
	default:
		return r, fmt.Errorf("unknown syntax %q: use auto, plain, mysql, postgresql, php, php-fpm, sysctl or sshd", s)
	}
	return r, nil
}

func asWritten(name string) string { return name }

func foldMySQL(name string) string {
	return strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(name), "-", "_"), "loose_")
}

// foldSysctl drops the dash that hides errors. A name whose first separator is a slash has the two swapped.
func foldSysctl(name string) string {
	name = strings.TrimPrefix(name, "-")
	if i := strings.IndexAny(name, "./"); i >= 0 && name[i] == '/' {
		return strings.NewReplacer("/", ".", ".", "/").Replace(strings.TrimPrefix(name, "/"))
	}
	return name
}

// foldMatch leaves the case of what is matched, such as a user's name.
func foldMatch(header string) string {
	words := strings.Fields(header)
	if len(words) > 0 {
		words[0] = strings.ToLower(words[0])
	}
	return strings.Join(words, " ")
}
