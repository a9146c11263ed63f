package document

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

var (
	yamlInteger = regexp.MustCompile(`^[-+]?(0b[01_]+|0x[0-9a-fA-F_]+|0[0-7_]*|[1-9][0-9_]*)$`)
	yamlFloat   = regexp.MustCompile(`^([-+]?[0-9][0-9_]*\.[0-9_]*|\.[0-9][0-9_]*)([eE][-+][0-9]+)?$`)
	yamlBase60  = regexp.MustCompile(`^[1-9][0-9]{0,8}(:[0-5]?[0-9]){1,5}$`)
)

// plain gives an unquoted scalar its type by YAML 1.1, which is what Ansible and RKE read.
func plain(text string) cty.Value {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return cty.NullVal(cty.DynamicPseudoType)
	case "true", "True", "TRUE", "yes", "Yes", "YES", "on", "On", "ON":
		return cty.True
	case "false", "False", "FALSE", "no", "No", "NO", "off", "Off", "OFF":
		return cty.False
	}
	if yamlInteger.MatchString(text) || yamlFloat.MatchString(text) {
		if number := Number(text); number != cty.NilVal {
			return number
		}
	}
	if yamlBase60.MatchString(text) {
		var sum int64
		for part := range strings.SplitSeq(text, ":") {
			digit, _ := strconv.ParseInt(part, 10, 64) // the pattern admits no other
			sum = sum*60 + digit
		}
		return cty.NumberIntVal(sum)
	}
	return cty.StringVal(text)
}

// Number reads an integer with Go's prefixes, or a finite float. It returns cty.NilVal for anything else.
func Number(text string) cty.Value {
	const longest = 100
	text = strings.ReplaceAll(text, "_", "")
	if len(text) > longest {
		return cty.NilVal
	}
	if whole, ok := new(big.Int).SetString(text, 0); ok {
		return cty.MustParseNumberVal(whole.String())
	}
	if float, err := strconv.ParseFloat(text, 64); err == nil {
		return cty.MustParseNumberVal(strconv.FormatFloat(float, 'g', -1, 64))
	}
	return cty.NilVal
}
