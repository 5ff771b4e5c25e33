package main

import "unsafe"

// A charSet is a union of the sets below.
type charSet uint16

const (
	digitChars charSet = 1 << iota
	upperChars
	lowerChars
	hexChars
	base64Chars
	wrappedBase64Chars
	base64URLChars
	nameChars  // of an identifier, with the dots between its parts
	blankChars // within a line
	quoteChars
	bareChars     // of a value with no quotes around it
	variableChars // of such a value in an environment variable
	userChars     // of a URL, between :// and @

	letterChars = upperChars | lowerChars
	alnumChars  = letterChars | digitChars
)

var charSets [256]charSet

func buildCharSets() {
	const digits, upper, lower = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "abcdefghijklmnopqrstuvwxyz"
	const alnum = digits + upper + lower
	add := func(set charSet, chars string) {
		for i := range len(chars) {
			charSets[chars[i]] |= set
		}
	}
	add(digitChars, digits)
	add(upperChars, upper)
	add(lowerChars, lower)
	add(hexChars, digits+"abcdefABCDEF")
	add(base64Chars, alnum+"+/=")
	add(wrappedBase64Chars, alnum+"+/=\r\n")
	add(base64URLChars, alnum+"-_")
	add(nameChars, alnum+"_.")
	add(blankChars, " \t")
	add(quoteChars, "\"'`")
	add(bareChars, alnum+"!#$%*+-./:=?@^_|~")
	add(variableChars, alnum+"!#$%*+-./:=?@^_|~&,;<>(){}[]")
	add(userChars, alnum+"!$%&*+-.:;=^_~(){}[]")
}

// charAt returns the sets that text[i] is in, and none if i is outside the text.
func charAt(text string, i int) charSet {
	if uint(i) >= uint(len(text)) {
		return 0
	}
	return charSets[text[i]]
}

// runEnd returns the end of the run of characters in set that starts at i.
func runEnd(text string, i int, set charSet) int {
	for i < len(text) && charSets[text[i]]&set != 0 {
		i++
	}
	return i
}

// runStart returns the start of the run of characters in set that ends at i.
func runStart(text string, i int, set charSet) int {
	for i > 0 && charSets[text[i-1]]&set != 0 {
		i--
	}
	return i
}

// setsIn returns the sets that any character of text is in.
func setsIn(text string) (sets charSet) {
	for i := range len(text) {
		sets |= charSets[text[i]]
	}
	return sets
}

// isAll reports whether every character of a long text is in one set.
func isAll(text string, set charSet) bool {
	i, s := 0, &charSets
	for ; i+8 <= len(text) && set != 0; i += 8 {
		b := peek(text, i)
		set &= s[b[0]] & s[b[1]] & s[b[2]] & s[b[3]] & s[b[4]] & s[b[5]] & s[b[6]] & s[b[7]]
	}
	return set != 0 && runEnd(text, i, set) == len(text)
}

// peek returns the bytes from text[i] on with no check, which in Go's Wasm would cost more than the read.
// The caller reads only those that text has.
func peek(text string, i int) *[32]byte {
	return (*[32]byte)(unsafe.Add(unsafe.Pointer(unsafe.StringData(text)), i))
}
