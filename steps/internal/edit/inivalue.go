package edit

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

// These read and spell values, as [iniRules] describes.

func firstLine(text string) string { return strings.TrimSuffix(text[:lineEnd(text, 0)], "\n") }

func trimEnd(text string) string { return strings.TrimRight(text, " \t") }

func readPlain(text string) (string, int) {
	value := trimEnd(firstLine(text))
	return value, len(value)
}

func spellPlain(value, _ string) (string, error) {
	if strings.Contains(value, "\n") || value != strings.TrimSpace(value) {
		return "", errors.New("this syntax has no way to write a line break, or space around a value: remove it")
	}
	return value, nil
}

var sshdValue = regexp.MustCompile(`^(?:[ \t]*(?:"[^"]*"|[^\s#])(?:"[^"]*"|\S)*)*`)

// readSSHD leaves quotes in the value, which is a list of words.
func readSSHD(text string) (string, int) {
	value := sshdValue.FindString(firstLine(text))
	return value, len(value)
}

var (
	// A quote that is not closed hides a comment too.
	mysqlValue = regexp.MustCompile(`^(?:"(?:\\.|[^"\\])*"?|'(?:\\.|[^'\\])*'?|[^#])*`)
	mysqlBare  = regexp.MustCompile(`^[^\s#;"'\\]*$`)

	mysqlUnescaper = strings.NewReplacer(
		`\n`, "\n", `\t`, "\t", `\r`, "\r", `\b`, "\b", `\s`, " ", `\"`, `"`, `\'`, `'`, `\\`, `\`)
)

func readMySQL(text string) (string, int) {
	raw := trimEnd(mysqlValue.FindString(firstLine(text)))
	value := raw
	if n := len(raw); n > 1 && quoteOf(raw) != "" && raw[0] == raw[n-1] {
		value = raw[1 : n-1]
	}
	return mysqlUnescaper.Replace(value), len(raw)
}

func spellMySQL(value, old string) (string, error) {
	quote := quoteOf(old)
	if quote == "" && value != "" && mysqlBare.MatchString(value) {
		return value, nil
	}
	if quote == "" {
		quote = `"`
	}
	return quote + strings.ReplaceAll(backslashed(value, `\`+quote), "\n", `\n`) + quote, nil
}

// quoteOf returns the quotation mark that a spelling starts with, if any.
func quoteOf(spelling string) string {
	if strings.IndexAny(spelling, `"'`) == 0 {
		return spelling[:1]
	}
	return ""
}

var (
	postgresqlQuoted = regexp.MustCompile(`^'((?:[^'\\]|\\.|'')*)'`)
	postgresqlEscape = regexp.MustCompile(`''|\\[0-7]{1,3}|\\.`)
	// The server takes a few more forms without quotes, but not a.b or 1.5GB.
	postgresqlBare = regexp.MustCompile(`^(?:[A-Za-z_][\w-]*|-?\d+[A-Za-z]*|-?\d+\.\d+)$`)
)

func readPostgreSQL(text string) (string, int) {
	line := firstLine(text)
	quoted := postgresqlQuoted.FindStringSubmatch(line)
	if quoted == nil {
		line, _, _ = strings.Cut(line, "#")
		return readPlain(line)
	}
	return postgresqlEscape.ReplaceAllStringFunc(quoted[1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 16); err == nil {
			return string([]byte{byte(code)})
		}
		if i := strings.Index("bfnrt", escape[1:]); i >= 0 {
			return "\b\f\n\r\t"[i : i+1]
		}
		return escape[1:]
	}), len(quoted[0])
}

func spellPostgreSQL(value, old string) (string, error) {
	if quoteOf(old) == "" && postgresqlBare.MatchString(value) {
		return value, nil
	}
	return "'" + strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`).Replace(value) + "'", nil
}

var (
	// Quotes may span lines.
	phpValue  = regexp.MustCompile(`^(?:"(?:\\[\s\S]|[^"\\])*"|'[^']*'|[^;\n])*`)
	phpQuoted = regexp.MustCompile(`^(?:"((?:\\[\s\S]|[^"\\])*)"|'([^']*)')$`)
	phpBare   = regexp.MustCompile(`^[\w./:,@*+-]+$`)
	// phpLevels is an expression of error levels, which quotes would turn into text.
	phpLevels = regexp.MustCompile(`^[~(]*E_[A-Z_]+\)*(?: *[&|^] *[~(]*E_[A-Z_]+\)*)*$`)
	// phpNothing is read as an empty text unless it is quoted.
	phpNothing = regexp.MustCompile(`^(?i:none|null)$`)

	phpUnescaper = strings.NewReplacer(`\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// readPHP gives an expression as it is written.
func readPHP(text string) (string, int) {
	raw := trimEnd(phpValue.FindString(text))
	if quoted := phpQuoted.FindStringSubmatch(raw); quoted != nil {
		return phpUnescaper.Replace(quoted[1]) + quoted[2], len(raw)
	}
	if phpNothing.MatchString(raw) {
		return "", len(raw)
	}
	return raw, len(raw)
}

// spellPHP leaves ${NAME} for PHP to expand, as the lines around it may hold that too.
func spellPHP(value, old string) (string, error) {
	switch quote := quoteOf(old); {
	case strings.Contains(value, "\n"):
		return "", errors.New("the value has a line break: it must stay within its line")
	case phpLevels.MatchString(value), quote == "" && phpBare.MatchString(value) && !phpNothing.MatchString(value):
		return value, nil
	case quote == "'" && value != "" && !strings.Contains(value, "'"):
		return "'" + value + "'", nil
	}
	return `"` + backslashed(value, `"\`) + `"`, nil
}
