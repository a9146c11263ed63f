package habits

import (
	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// site is what an error points at. Each part may be missing.
type site struct {
	block     *hclsyntax.Block // the innermost one around it
	blockType string           // if it is the first word of a block inside that
	attribute *hclsyntax.Attribute
	reference hcl.Traversal // in the attribute's value
}

func locate(body *hclsyntax.Body, subject hcl.Range) site {
	var at site
	for inner := blockAround(body, subject); inner != nil; inner = blockAround(body, subject) {
		if inner.TypeRange == subject {
			at.blockType = inner.Type
			return at
		}
		at.block = inner
		body = inner.Body
	}
	for _, attribute := range body.Attributes {
		if attribute.SrcRange.Overlaps(subject) {
			at.attribute = attribute
			at.reference = referenceAt(attribute.Expr, subject)
		}
	}
	return at
}

func referenceAt(expr hcl.Expression, subject hcl.Range) hcl.Traversal {
	for _, reference := range expr.Variables() {
		if reference.SourceRange() == subject {
			return reference
		}
	}
	return nil
}

func blockAround(body *hclsyntax.Body, subject hcl.Range) *hclsyntax.Block {
	for _, block := range body.Blocks {
		if block.Range().Overlaps(subject) {
			return block
		}
	}
	return nil
}
