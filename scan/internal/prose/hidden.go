package prose

import "unicode"

// tagBase is added to an ASCII character to give its invisible twin.
const tagBase = 0xE0000

func isTag(r rune) bool { return r >= tagBase && r <= tagBase+0x7F }

func isInvisible(r rune) bool {
	return unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}
